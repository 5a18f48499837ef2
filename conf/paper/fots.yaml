name: fots
title: FOTS
learning_rate: 0.003
thresholds: [0.5, 0.65, 0.8, 0.9, 0.95]
recognition: true
hard_examples: true
balance_words: true
nms_threshold: 0.2
lexicon: null
