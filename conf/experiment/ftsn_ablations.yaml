# @package _global_
# The default, then one change at a time. papers/ftsn/README.md explains them.
hydra:
  sweeper:
    params:
      paper: ftsn
      dataset: totaltext
      +paper: '{},{nms:box,thresholds:[0.1,0.15,0.2,0.25,0.3]},{voting:false},{hard_examples:false}'
