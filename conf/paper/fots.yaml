name: fots
title: FOTS
learning_rate: 0.003
thresholds: [0.4, 0.5, 0.6, 0.7, 0.8]
recognition: true
reading_weight: 0.2
even_spacing: true
hard_examples: true
balance_words: true
nms: locality
nms_threshold: 0.2
lexicon: null
