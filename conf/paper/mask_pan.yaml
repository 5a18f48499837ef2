defaults: [shared/mask_rcnn@_here_, _self_]
name: mask_pan
title: Mask-PAN, after the paper
learning_rate: 0.003
anchor_sides: [[32], [64], [128]]
anchor_ratios: [0.2, 0.5, 1, 2, 4, 8]
nms: inclined
neck: pan
