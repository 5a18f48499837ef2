# @package _global_
# The default, then one change at a time. papers/ctd_tloc/README.md explains them.
hydra:
  sweeper:
    params:
      paper: ctd_tloc
      dataset: totaltext
      +paper: '{},{tloc:false},{nms:box},{vertex_beta:1}'
