name: dbnet
title: DBNet
learning_rate: 0.003
differentiable: true
supervise_threshold: true
deformable: false
grow_ratio: 2.0
