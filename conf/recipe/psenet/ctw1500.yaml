# @package _global_
defaults: [psenet/base, _self_]
