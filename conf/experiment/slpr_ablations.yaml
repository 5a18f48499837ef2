# @package _global_
# The default, then one change at a time. papers/slpr/README.md explains them.
hydra:
  sweeper:
    params:
      paper: slpr
      dataset: totaltext
      +paper: '{},{restore:bhvp},{nms:polygon},{long_sides_only:false},{head:faster}'
