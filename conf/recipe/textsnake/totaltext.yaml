# @package _global_
defaults: [textsnake/base, _self_]
budget: {long_side: 512, square: true, decoding: 0.6}
