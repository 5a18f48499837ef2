defaults: [shared/mask_rcnn@_here_, _self_]
name: semi_weak
title: Semi-weak, after the paper
learning_rate: 0.003
strategy: local
polygon_share: 0.1
rounds: 3
