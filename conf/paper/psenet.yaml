name: psenet
title: PSENet
learning_rate: 0.003
thresholds: [0.4, 0.5, 0.6, 0.73, 0.85]
kernels: 6
min_scale: 0.5
expand: true
