# @package _global_
defaults: [psenet/base, _self_]
paper: {min_scale: 0.4}
