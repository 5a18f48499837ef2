# @package _global_
defaults: [dbnet/base, _self_]
budget: {height: 800}
