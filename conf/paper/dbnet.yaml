name: dbnet
title: DBNet
learning_rate: 0.003
thresholds: [0.2, 0.25, 0.3, 0.4, 0.5]
differentiable: true
supervise_threshold: true
deformable: false
head_share: 0.5
grow_ratio: 2.0
