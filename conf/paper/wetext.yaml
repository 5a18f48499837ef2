defaults: [shared/characters@_here_, _self_]
name: wetext
title: WeText, after the paper
learning_rate: 0.003
mining: weak
