# @package _global_
# One training run, decoded at several sizes and at all of them pooled.
hydra:
  sweeper:
    params:
      dataset: totaltext
      scales: '[1.0],[0.75],[1.25],[0.75,1.0,1.25]'
