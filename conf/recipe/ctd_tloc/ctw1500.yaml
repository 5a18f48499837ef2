# @package _global_
paper: {learning_rate: 1e-3, anchor_sides: [[64, 128, 256, 352]], rpn_weight: 1, rois: 300, proposals: 300, dilated: true, vertex_beta: 1}
budget:
  source: that of the authors' code, Yuliang-Liu/Curve-Text-Detector
  departures:
    whole: A square of 1024 px stands in for the whole image, and cuts the few that are longer.
    network: Stage 5 keeps its last block, normalisation is not frozen, and RoIs are sampled.
  architecture: {backbone: resnet50.tv_in1k, frozen_stride: 4, width: 256}
  stages:
    train:
      datasets: [ctw1500]
      steps: 78000
      batch: 4
      momentum: 0.9
      weight_decay: 5e-4
      clip_norm: 20
      augmentation: {crop: 1024, scale_of: short_side, scale: [600, 600], aspect: 1, degrees: 0, near_text: 0, color: 0}
  long_side: 1000
  short_side: 600
  decoding: 0.1
  min_score: 0.5
