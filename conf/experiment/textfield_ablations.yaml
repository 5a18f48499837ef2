# @package _global_
# The default, then one change at a time. papers/textfield/README.md explains them.
hydra:
  sweeper:
    params:
      paper: textfield
      dataset: totaltext
      +paper: '{},{instance_balance:false}'
