# @package _global_
defaults: [textsnake/base, _self_]
budget:
  departures:
    size: The test size is 1280 by 720, not stretched to 768.
  stages: {train: {steps: 30000}}
  long_side: 1280
  decoding: 0.9
