name: east
title: EAST
learning_rate: 0.003
geometry: rbox
score_loss: balanced
nms_threshold: 0.2
