"""The plain two-stage baseline. Its code lies in `common`, because five other papers build on it. See README.md."""

from curvebench.common.two_stage.mask_rcnn import MaskRCNN

PAPER = MaskRCNN
