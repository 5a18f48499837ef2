# @package _global_
paper: {learning_rate: 1e-3, score_loss: balanced, balance_words: false}
budget:
  source: the paper's with VGG16, completed from the port argman/EAST
  departures:
    length: The paper trains until nothing is gained; we stop after 27,300 steps at its last rate.
    batch: Sources give batches of 24 and of 32; we take 24.
    port: The scales and the thresholds are the port's, since the paper gives none.
  architecture: {backbone: vgg16.tv_in1k, width: 64}
  stages:
    train:
      datasets: [icdar2015, icdar2013]
      steps: 81900
      batch: 24
      drop_every: 27300
      augmentation: {crop: 512, scale_of: image, scale: [0.5, 3], aspect: 1, degrees: 0, near_text: 0.625, color: 0}
  long_side: 1280
  decoding: 0.8
  min_score: 0.1
