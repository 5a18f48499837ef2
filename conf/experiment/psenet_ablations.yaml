# @package _global_
# The default, then one change at a time. papers/psenet/README.md explains them.
hydra:
  sweeper:
    params:
      paper: psenet
      dataset: totaltext
      +paper: '{},{kernels:2},{min_scale:0.7},{expand:false}'
