# @package _global_
paper: {learning_rate: 1e-3, kernels: 7, min_scale: 0.7}
budget:
  source: that of the authors' later code, whai362/PSENet, without extra data
  departures:
    areas: The least areas of a kernel and of a word are ours.
  architecture: {backbone: resnet50.tv_in1k, width: 256}
  stages:
    train:
      datasets: ["${dataset.name}"]
      epochs: 600
      batch: 16
      momentum: 0.99
      weight_decay: 5e-4
      drops: [200, 400]
      augmentation: {crop: 736, scale_of: short_side, scale: [515, 957], aspect: 1.1, degrees: 10, near_text: 0.625, color: 0.125}
  short_side: 736
  decoding: 0.5
  min_score: 0.85
