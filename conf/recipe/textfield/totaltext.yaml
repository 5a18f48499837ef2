# @package _global_
defaults: [textfield/base, _self_]
budget: {long_side: 768, square: true, decoding: 0.5}
