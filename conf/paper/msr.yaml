name: msr
title: MSR, after the paper
learning_rate: 0.003
thresholds: [0.3, 0.4, 0.5, 0.65, 0.8]
multi_scale: true
