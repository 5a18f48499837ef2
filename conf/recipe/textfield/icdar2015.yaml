# @package _global_
defaults: [textfield/base, _self_]
budget: {long_side: 1280, decoding: 0.75}
