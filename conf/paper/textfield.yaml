name: textfield
title: TextField
learning_rate: 0.003
instance_balance: true
