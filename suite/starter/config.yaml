name: starter
title: "starter"
learning_rate: 0.003
thresholds: [0.3, 0.4, 0.5, 0.6, 0.7]
shrink: 0.25
