name: textsnake
title: TextSnake
learning_rate: 0.003
line_thickness: 0.3
end_trim: 0.5
balance_words: true
radius_scale: 1.0
