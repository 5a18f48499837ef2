defaults: [shared/mask_rcnn@_here_, _self_]
name: spcnet
title: SPCNet
learning_rate: 0.003
nms: polygon
context: true
rescore: true
