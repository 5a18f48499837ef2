# @package _global_
paper: {learning_rate: 1e-4, line_thickness: 0.2, balance_words: false}
budget:
  source: the paper's, completed from the port princewang1994/TextSnake.pytorch
  departures:
    unconfirmed: Adam, its rate of 1e-4, the crops and the one epoch of SynthText are the port's or unconfirmed.
    turns: The angle of the random rotation is not given; ours is any.
  architecture: {backbone: vgg16.tv_in1k, width: 128}
  stages:
    pretrain:
      datasets: [synthtext]
      pretraining: true
      epochs: 1
      batch: 32
      drop_every: 5000
      factor: 0.8
      # Crops of 0.24 to 1.69 of a 4:3 image's area, as the long side that this gives.
      augmentation: &crops {crop: 512, scale_of: long_side, scale: [455, 1207], aspect: 3, degrees: 180, near_text: 0, color: 0.25}
    train:
      datasets: ["${dataset.name}"]
      steps: 5000
      batch: 32
      drop_every: 5000
      factor: 0.8
      augmentation: *crops
