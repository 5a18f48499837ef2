"""Networks that read a region of interest (RoI), and the features that they read it from."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.models.detection.rpn import RPNHead
from torchvision.ops import ps_roi_align
from torchvision.ops.poolers import LevelMapper

from curvebench.common.necks import Sum, conv_block
from curvebench.common.two_stage.aligning import align

BINS = 7
CANONICAL_SIDE = 224  # an RoI this large is pooled at stride 16 (FPN, equation 1)


class Features(NamedTuple):
    proposing: Sequence[Tensor]
    """The RPN's levels."""
    pooled: Sequence[Tensor]
    """What the heads pool from, finest first."""
    text: Sequence[Tensor] = ()
    """Logits of the papers that segment the whole image too."""


class Network(nn.Module):
    """`trunk` maps images to `Features`. Each head maps the pooled features and RoIs to `(RoIs, ...)` outputs."""

    def __init__(self, trunk: nn.Module, rpn: nn.Module, box_head: nn.Module, shape_head: nn.Module) -> None:
        super().__init__()
        self.trunk, self.rpn, self.box_head, self.shape_head = trunk, rpn, box_head, shape_head


def rpn_head(channels: int, anchors: int) -> RPNHead:
    """Starts out calling one anchor in twenty text, which is about their share of those sampled."""
    head = RPNHead(channels, anchors)
    nn.init.constant_(head.cls_logits.bias, -3)
    return head


def predictor(layer: nn.Linear | nn.Conv2d) -> nn.Module:
    """A last layer, starting near zero."""
    nn.init.normal_(layer.weight, std=0.005)
    layer.bias = nn.Parameter(torch.zeros(len(layer.weight)))
    return layer


def for_pooling(level: Tensor) -> Tensor:
    """The float32, channels-first copy that torchvision's RoI operations would otherwise make on every call."""
    return level.to(torch.float32, memory_format=torch.contiguous_format)


class OneLevel(nn.Module):
    """Features at stride 16, for detectors without a pyramid: a backbone's last two stages, added."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.top, self.proposing = Sum(channels[2:], 4 * width), conv_block(4 * width, 2 * width, 1)

    def forward(self, levels: Sequence[Tensor]) -> Features:
        top = self.top(levels[2:]).relu()
        return Features([self.proposing(top)], [top])


def pool(levels: Sequence[Tensor], stride: int, rois: Tensor, side: int) -> Tensor:
    """RoIAlign, each RoI from the level that suits its size. The levels' strides double from `stride`."""
    first = stride.bit_length() - 1
    numbers = LevelMapper(first, first + len(levels) - 1, CANONICAL_SIDE, 4)([rois[:, 1:]]).cpu()
    pooled = rois.new_empty(len(rois), levels[0].shape[1], side, side)
    for number, level in enumerate(levels):
        chosen = torch.where(numbers == number)[0].to(rois.device, non_blocking=True)
        if len(chosen):
            pooled[chosen] = align(for_pooling(level), rois[chosen], side, stride << number, 2 * BINS // side)
    return pooled


class RoINorm(nn.BatchNorm1d):
    """Batch normalisation over RoIs. A lone RoI has no statistics, and takes the running ones."""

    def forward(self, rows: Tensor) -> Tensor:
        if len(rows) > 1:
            return super().forward(rows)
        return nn.functional.batch_norm(rows, self.running_mean, self.running_var, self.weight, self.bias)


class DenseHead(nn.Module):
    """Faster R-CNN's head: 7x7 RoIAlign and two fully connected layers."""

    def __init__(self, inputs: int, stride: int, width: int, outputs: int) -> None:
        super().__init__()
        hidden, self.stride = 4 * width, stride
        self.layers = nn.Sequential(
            nn.Flatten(),
            *(nn.Linear(inputs * BINS**2, hidden, bias=False), RoINorm(hidden), nn.ReLU(inplace=True)),
            *(nn.Linear(hidden, hidden, bias=False), RoINorm(hidden), nn.ReLU(inplace=True)),
        )
        self.predict = predictor(nn.Linear(hidden, outputs))

    def forward(self, levels: Sequence[Tensor], rois: Tensor) -> Tensor:
        return self.predict(self.layers(pool(levels, self.stride, rois, BINS))).float()


class PositionSensitiveHead(nn.Module):
    """R-FCN's head: each of an RoI's 7x7 bins reads maps of its own, and an output is the mean of the bins."""

    def __init__(self, inputs: int, stride: int, outputs: int) -> None:
        super().__init__()
        self.stride, self.predict = stride, predictor(nn.Conv2d(inputs, outputs * BINS**2, 1))

    def bins(self, levels: Sequence[Tensor], rois: Tensor, samples: int = 2) -> Tensor:
        """`(RoIs, outputs, 7, 7)`."""
        return ps_roi_align(for_pooling(self.predict(levels[0])), rois, BINS, 1 / self.stride, samples)

    def forward(self, levels: Sequence[Tensor], rois: Tensor) -> Tensor:
        return self.bins(levels, rois).mean((2, 3))
