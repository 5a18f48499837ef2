name: fots
title: FOTS
learning_rate: 0.003
thresholds: [0.3, 0.4, 0.5, 0.65, 0.8]
recognition: true
hard_examples: true
nms_threshold: 0.2
lexicon: null
