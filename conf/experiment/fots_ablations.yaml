# @package _global_
# The default, then one change at a time. papers/fots/README.md explains them.
hydra:
  sweeper:
    params:
      paper: fots
      dataset: icdar2015
      +paper: '{},{recognition:false},{even_spacing:false},{hard_examples:false},{balance_words:false}'
