# @package _global_
# The default, then one change at a time. papers/mask_pan/README.md explains them.
hydra:
  sweeper:
    params:
      paper: mask_pan
      dataset: totaltext
      +paper: '{},{neck:fpn}'
