defaults: [shared/characters@_here_, _self_]
name: wordsup
title: WordSup, after the paper
learning_rate: 0.003
word_labels: true
coverage_weight: 0.5
