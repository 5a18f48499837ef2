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

# These do not make a run another run.
tracking: true
device: auto # cpu or cuda
devices: 1 # more share each batch, through DDP
workers: null # loader processes per device; null follows the hardware

hydra:
  output_subdir: null
