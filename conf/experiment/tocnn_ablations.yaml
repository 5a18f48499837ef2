# @package _global_
# The default, then one change at a time. papers/tocnn/README.md explains them.
hydra:
  sweeper:
    params:
      paper: tocnn
      dataset: synth
      +paper: '{},{learns:text},{tune:false}'
