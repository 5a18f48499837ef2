# @package _global_
# A few strong methods that work in different ways, for choosing one for your own images.
hydra:
  sweeper:
    params:
      paper: dbnet,textfield,mask_rcnn
