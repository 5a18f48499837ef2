defaults: [shared/two_stage@_here_, _self_]
name: slpr
title: SLPR
learning_rate: 0.003
anchor_ratios: [0.5, 2, 4]
nms: box
head: rfcn
dilated: false
long_sides_only: true
point_beta: 0.05
point_weight: 20
restore: pls
