# A fair comparison on a laptop. Frozen: any change needs a new version, which starts new rankings.
name: quick
version: 1
architecture:
  backbone: resnet18.tv_in1k
  frozen_stride: 4
  width: 64
  stride: 2
schedule:
  crops: 16000
  batch: 8
  warmup: 0.1
  backbone_rate: 0.1
  weight_decay: 0.05
  clip_norm: 5.0
augmentation:
  crop: 320
  scale: [0.45, 1.6]
  aspect: 1.2
  degrees: 10.0
  near_text: 0.85
  color: 0.25
long_side: ${dataset.long_side.quick}
