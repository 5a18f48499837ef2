name: psenet
title: PSENet
learning_rate: 0.003
kernels: 6
min_scale: 0.5
expand: true
