# @package _global_
# The default, then one change at a time. papers/textsnake/README.md explains them.
hydra:
  sweeper:
    params:
      paper: textsnake
      dataset: totaltext
      +paper: '{},{balance_words:false},{line_thickness:0.2},{radius_scale:1.3}'
