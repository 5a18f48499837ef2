defaults: [shared/mask_rcnn@_here_, _self_]
name: self_training
title: Self-training, after the paper
learning_rate: 0.003
source: auto
adaptation: balanced
clips: ${per_budget.${budget.name}.clips}
videos: null
