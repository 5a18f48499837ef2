defaults: [shared/mask_rcnn@_here_, _self_]
name: mask_rcnn
title: Mask R-CNN
learning_rate: 0.003
