name: textsnake
title: TextSnake
learning_rate: 0.003
thresholds: [0.3, 0.4, 0.5, 0.6, 0.7]
line_thickness: 0.3
end_trim: 0.5
balance_words: true
radius_scale: 1.0
