defaults: [shared/two_stage@_here_, _self_]
name: tocnn
title: TO-CNN, after the paper
learning_rate: 0.003
anchor_ratios: [0.5, 1, 2, 5]
nms: box
learns: objects
tune: true
object_images: null
object_labels: null
