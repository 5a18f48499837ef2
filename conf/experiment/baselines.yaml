# @package _global_
# Your method (paper=NAME) beside these. A published run is reused wherever it is comparable.
baselines: [dbnet, psenet, textsnake, mask_rcnn]
hydra:
  sweeper:
    params:
      dataset: totaltext
