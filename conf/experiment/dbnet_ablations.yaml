# @package _global_
# The default, then one change at a time. papers/dbnet/README.md explains them.
hydra:
  sweeper:
    params:
      paper: dbnet
      dataset: totaltext
      +paper: '{},{differentiable:false},{supervise_threshold:false},{deformable:true},{grow_ratio:1.5}'
