name: msr
title: MSR
learning_rate: 0.003
multi_scale: true
