# @package _global_
# The default, then one change at a time. papers/east/README.md explains them.
hydra:
  sweeper:
    params:
      paper: east
      dataset: icdar2015
      +paper: '{},{geometry:quad},{score_loss:balanced},{balance_words:false}'
