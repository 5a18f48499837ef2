# A fair comparison on a GPU. Version 0: scaled up from quick, and not yet settled by any run.
defaults: [quick, _self_]
name: full
version: 0
architecture:
  backbone: resnet50.tv_in1k
  frozen_stride: 2
  width: 256
schedule:
  crops: 200000
  batch: 16
  warmup: 0.05
  backbone_rate: 0.05
augmentation:
  crop: 640
  scale: [0.4, 1.8]
long_side: ${dataset.long_side.full}
