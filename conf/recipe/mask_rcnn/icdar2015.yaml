# @package _global_
defaults: [mask_rcnn/base, _self_]
budget: {long_side: 1920}
