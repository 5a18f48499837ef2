name: textfield
title: TextField
learning_rate: 0.003
thresholds: [0.3, 0.4, 0.5, 0.59, 0.69]
instance_balance: true
