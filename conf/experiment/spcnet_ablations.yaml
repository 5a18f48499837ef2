# @package _global_
# The default, then one change at a time. papers/spcnet/README.md explains them.
hydra:
  sweeper:
    params:
      paper: spcnet
      dataset: totaltext
      +paper: '{},{rescore:false},{context:false}'
