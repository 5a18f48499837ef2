# @package _global_
# One training run under each kind of NMS. Each kind picks its own threshold on held-out images.
hydra:
  sweeper:
    params:
      paper: mask_rcnn
      dataset: totaltext
      +paper: '{nms:box},{nms:inclined},{nms:polygon},{nms:mask,thresholds:[0.2,0.3,0.4,0.45,0.5]}'
