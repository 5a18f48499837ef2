# @package _global_
defaults: [dbnet/base, _self_]
paper: {grow_ratio: 1.5}
budget:
  departures:
    data: The paper also trains on HUST-TR400, which is not among our datasets.
  height: 736
  min_score: 0.5
