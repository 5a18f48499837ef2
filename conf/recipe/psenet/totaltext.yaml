# @package _global_
defaults: [psenet/base, _self_]
budget: {min_score: 0.87}
