# @package _global_
# The default, then one change at a time. papers/msr/README.md explains them.
hydra:
  sweeper:
    params:
      paper: msr
      dataset: totaltext
      +paper: '{},{multi_scale:false}'
