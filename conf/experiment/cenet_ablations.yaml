# @package _global_
# The default, then one change at a time. papers/cenet/README.md explains them.
hydra:
  sweeper:
    params:
      paper: cenet
      dataset: totaltext
      +paper: '{},{links:geometry}'
