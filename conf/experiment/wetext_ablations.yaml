# @package _global_
# The default, then one change at a time. papers/wetext/README.md explains them.
hydra:
  sweeper:
    params:
      paper: wetext
      dataset: totaltext
      +paper: '{},{mining:semi},{mining:none}'
