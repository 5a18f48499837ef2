name: fots
title: FOTS
learning_rate: 0.003
recognition: true
hard_examples: true
nms_threshold: 0.2
lexicon: null
