# @package _global_
# The default, then one change at a time. papers/wordsup/README.md explains them.
hydra:
  sweeper:
    params:
      paper: wordsup
      dataset: totaltext
      +paper: '{},{word_labels:false}'
