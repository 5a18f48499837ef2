# @package _global_
# Every method on one dataset.
hydra:
  sweeper:
    params:
      paper: glob(*)
      dataset: totaltext
