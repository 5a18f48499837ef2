# @package _global_
# The default, then one change at a time. papers/mask_rcnn/README.md explains them.
hydra:
  sweeper:
    params:
      paper: mask_rcnn
      dataset: totaltext
      +paper: '{},{nms:polygon},{rpn_weight:1}'
