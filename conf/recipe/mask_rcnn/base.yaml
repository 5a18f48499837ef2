# @package _global_
paper: {learning_rate: 0.08, rpn_weight: 1, masks: 128, anchor_ratios: [0.134, 0.345, 0.885, 2.27, 5.88]}
budget:
  source: MMOCR's, since the paper has none for text
  departures:
    score: The final minimum score is not given; we take 0.5.
  architecture: {backbone: resnet50.tv_in1k, frozen_stride: 4, width: 256}
  stages:
    train:
      datasets: ["${dataset.name}"]
      epochs: 160
      batch: 8
      momentum: 0.9
      weight_decay: 1e-4
      warmup_steps: 500
      drops: [80, 128]
      augmentation: {crop: 640, scale_of: long_side, scale: [640, 2640], aspect: 1, degrees: 0, near_text: 1, color: 0.125}
  decoding: 0.5
  min_score: 0.5
