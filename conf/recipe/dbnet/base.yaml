# @package _global_
paper: {learning_rate: 0.007, deformable: true, head_share: 0.25}
budget:
  source: the paper's with ResNet-50, and the thresholds of the authors' code, MhLiao/DB
  architecture: {backbone: resnet50.tv_in1k, width: 256}
  stages:
    pretrain:
      datasets: [synthtext]
      pretraining: true
      steps: 100000
      batch: 16
      momentum: 0.9
      weight_decay: 1e-4
      power: 0.9
      augmentation: &crops {crop: 640, scale_of: image, scale: [0.5, 3], aspect: 1, degrees: 10, near_text: 1, color: 0}
    train:
      datasets: ["${dataset.name}"]
      epochs: 1200
      batch: 16
      momentum: 0.9
      weight_decay: 1e-4
      power: 0.9
      augmentation: *crops
  decoding: 0.3
  min_score: 0.6
