"""The two fused maps, and the position-sensitive inside and outside maps."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from curvebench.common.backbone import Backbone
from curvebench.common.necks import Sum, conv_block, projection, upsample
from curvebench.common.two_stage.heads import BINS, Features, PositionSensitiveHead

STRIDE = 8
CELLS_PER_BIN = 3
SIDE = BINS * CELLS_PER_BIN


class FusedTrunk(nn.Module):
    """Map A, of stages 3 and 4, feeds the RPN through a strided convolution. Map B adds stage 5, for the heads."""

    def __init__(self, backbone: Backbone, width: int) -> None:
        super().__init__()
        self.backbone, self.fuse = backbone, Sum(backbone.channels[1:3], 4 * width)
        self.deepest, self.reduce = projection(backbone.channels[3], 4 * width), conv_block(4 * width, 4 * width, 1)
        self.proposing = nn.Sequential(
            nn.Conv2d(4 * width, 2 * width, 3, 2, 1, bias=False), nn.BatchNorm2d(2 * width), nn.ReLU(inplace=True)
        )

    def forward(self, images: Tensor) -> Features:
        levels = self.backbone(images)
        a = self.fuse(levels[1:3])
        b = a + upsample(self.deepest(levels[3]), a, "bilinear")
        return Features([self.proposing(a)], [self.reduce(b)])


class InsideOutside(PositionSensitiveHead):
    """`(RoIs, 2 classes, outside and inside, 21, 21)`. Each bin's maps fill a 3x3 block of cells."""

    def __init__(self, inputs: int) -> None:
        super().__init__(inputs, STRIDE, 4)

    def forward(self, levels: Sequence[Tensor], rois: Tensor) -> Tensor:
        # torchvision gives one value for each bin, so every RoI is pooled nine times, shifted by a cell.
        steps = torch.arange(CELLS_PER_BIN, device=rois.device) - CELLS_PER_BIN // 2
        shifts = torch.cartesian_prod(steps, steps).flip(1) * (rois[:, None, 3:] - rois[:, None, 1:3]) / SIDE
        shifted = rois[:, None] + nn.functional.pad(shifts.repeat(1, 1, 2), (1, 0))
        bins = self.bins(levels, shifted.flatten(0, 1), samples=1).view(-1, *(CELLS_PER_BIN,) * 2, 4, BINS, BINS)
        return bins.permute(0, 3, 4, 1, 5, 2).reshape(-1, 2, 2, SIDE, SIDE)


def class_and_mask(cells: Tensor) -> tuple[Tensor, Tensor]:
    """A class's logit is the mean of max(inside, outside). The mask's logit is text's inside less its outside."""
    return cells.amax(2).mean((2, 3)), cells[:, 1, 1] - cells[:, 1, 0]
