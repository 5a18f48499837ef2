# @package _global_
defaults: [dbnet/base, _self_]
budget:
  departures:
    score: The minimum score is unconfirmed; we take Total-Text's.
  height: 1024
