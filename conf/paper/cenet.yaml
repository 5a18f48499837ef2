defaults: [shared/characters@_here_, _self_]
name: cenet
title: CENet, after the paper
learning_rate: 0.003
thresholds: [0.6, 0.65, 0.7, 0.75, 0.8]
links: embedding
