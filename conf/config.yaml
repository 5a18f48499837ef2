defaults:
  - _self_
  - paper: textsnake
  - dataset: synth
  - budget: quick # unless one is named: demo on synth; on real data full with a GPU, and quick without
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
score: test # or heldout, which leaves the test split unopened
scales: [1.0] # of the test size; several are pooled by polygon NMS
pretrain: recipe # or none, which skips the pretraining of budget=paper
init: null # a run whose weights this one starts from

# These do not make a run another run.
tracking: true
device: auto # cpu or cuda
devices: 1 # more share each batch, through DDP
workers: null # loader processes per device; null follows the hardware
baselines: [] # in a sweep: the methods that each run is set beside

# Defaults of papers' switches that grow with the budget.
per_budget:
  quick: {rois: 64, masks: 6, proposals: 300, clips: 200}
  demo: ${.quick}
  full: {rois: 512, masks: 32, proposals: 1000, clips: 2000}
  paper: ${.full}

hydra:
  output_subdir: null
