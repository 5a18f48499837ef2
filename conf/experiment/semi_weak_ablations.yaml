# @package _global_
# The default, then one change at a time. papers/semi_weak/README.md explains them.
hydra:
  sweeper:
    params:
      paper: semi_weak
      dataset: totaltext
      +paper: '{},{strategy:filter},{strategy:naive},{strategy:none}'
