defaults: [shared/two_stage@_here_, _self_]
name: ftsn
title: FTSN
learning_rate: 0.003
thresholds: [0.2, 0.3, 0.4, 0.45, 0.5]
anchor_ratios: [0.333, 0.5, 1, 2, 3, 5, 7]
nms: mask
dilated: false
hard_examples: true
voting: true
