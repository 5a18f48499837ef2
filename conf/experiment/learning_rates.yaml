# @package _global_
# How each method's rate is picked: three values, on held-out images, in runs an eighth as long as quick.
hydra:
  sweeper:
    params:
      paper: glob(*)
      dataset: totaltext
      budget: quick
      budget.schedule.crops: 2000
      score: heldout
      paper.learning_rate: 0.001,0.003,0.01
