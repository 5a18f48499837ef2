name: east
title: EAST
learning_rate: 0.003
thresholds: [0.5, 0.8, 0.9, 0.95, 0.99]
geometry: rbox
score_loss: dice
balance_words: true
nms: locality
nms_threshold: 0.2
