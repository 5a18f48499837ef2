# @package _global_
defaults: [textsnake/base, _self_]
budget:
  departures:
    size: The test size is unconfirmed; one source has 512 by 512, which we take.
  long_side: 512
  square: true
  decoding: 0.5
