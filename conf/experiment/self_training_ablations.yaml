# @package _global_
# The default, then one change at a time. papers/self_training/README.md explains them.
hydra:
  sweeper:
    params:
      paper: self_training
      dataset: icdar2015
      +paper: '{},{adaptation:mined},{adaptation:raw},{adaptation:none}'
