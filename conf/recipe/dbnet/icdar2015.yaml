# @package _global_
defaults: [dbnet/base, _self_]
paper: {grow_ratio: 1.5}
budget: {height: 1152}
