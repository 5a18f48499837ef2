# @package _global_
paper:
  learning_rate: 1e-3
  anchor_sides: [[64, 128, 256, 512]]
  anchor_ratios: [0.5, 1, 2]
  rpn_weight: 1
  rois: 128
  proposals: 300
  nms: polygon
  head: faster
  long_sides_only: false
  point_beta: 1
  point_weight: 1
  restore: bhvp
budget:
  source: the paper's, at one test scale
  departures:
    unknown: The batch and the RoIs are not given, and are Faster R-CNN's; the two thresholds are CTD's.
    whole: Crops of 1280 px, at any angle, stand in for whole images at multiples of 15 degrees.
  architecture: {backbone: vgg16.tv_in1k, frozen_stride: 2, width: 256}
  stages:
    train:
      datasets: [icdar2015, icdar2013]
      steps: 200000
      batch: 1
      momentum: 0.9
      weight_decay: 5e-4
      drop_every: 50000
      augmentation: {crop: 1280, scale_of: short_side, scale: [720, 1400], aspect: 1, degrees: 180, near_text: 1, color: 0}
  short_side: 850
  decoding: 0.1
  min_score: 0.5
