"""Mask-PAN (Huang et al., WACV 2019): Mask R-CNN on a pyramid attention network. See README.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from curvebench.common.backbone import Backbone
from curvebench.common.necks import Pyramid, Sum, conv_block, projection, upsample
from curvebench.common.two_stage.heads import Features, Network, for_pooling, rpn_head
from curvebench.common.two_stage.mask_rcnn import MaskRCNN

DILATIONS = (3, 6, 12)


def global_context(width: int) -> nn.Sequential:
    """A 1x1 map has no instance statistics, so it is normalised across its channels."""
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(width, width, 1), nn.GroupNorm(1, width), nn.ReLU())


class FeaturePyramidAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dilated = nn.ModuleList(nn.Conv2d(width, width, 3, padding=d, dilation=d, bias=False) for d in DILATIONS)
        self.context = nn.Sequential(nn.BatchNorm2d(3 * width), nn.ReLU(inplace=True), projection(3 * width, width))
        self.local, self.overall = projection(width, width), global_context(width)

    def forward(self, top: Tensor) -> Tensor:
        context = self.context(torch.cat([convolution(top) for convolution in self.dilated], dim=1))
        return self.local(top) * context + self.overall(top)


class GlobalAttentionUpsample(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lower, self.gate = conv_block(inputs, width), global_context(width)

    def forward(self, lower: Tensor, higher: Tensor) -> Tensor:
        return self.lower(lower) * self.gate(higher).to(higher.dtype) + upsample(higher, lower, "bilinear")


class AttentionPyramid(nn.Module):
    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.attention = FeaturePyramidAttention(width)
        self.upsamplers = nn.ModuleList(GlobalAttentionUpsample(inputs, width) for inputs in channels[:2])

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        p4 = self.attention(levels[2]).to(levels[2].dtype)
        p3 = self.upsamplers[1](levels[1], p4)
        return [self.upsamplers[0](levels[0], p3), p3, p4]


class Trunk(nn.Module):
    """P2, P3 and P4. Skip-RoIAlign's concatenation and 1x1 convolution are linear, so they come before the pooling."""

    def __init__(self, backbone: Backbone, width: int, attention: bool) -> None:
        super().__init__()
        self.backbone, self.top = backbone, Sum(backbone.channels[2:], width)
        self.neck = (AttentionPyramid if attention else Pyramid)([*backbone.channels[:2], width], width)
        self.skip = Sum([width] * 3, width)

    def forward(self, images: Tensor) -> Features:
        stages = self.backbone(images)
        levels = self.neck([*stages[:2], self.top(stages[2:])])
        return Features(levels, [for_pooling(self.skip(levels))])


class SeparateHeads(nn.ModuleList):
    """An RPN for each level."""

    def forward(self, levels: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        outputs = [head([level]) for head, level in zip(self, levels, strict=True)]
        return [logits for (logits,), _ in outputs], [deltas for _, (deltas,) in outputs]


@dataclass(frozen=True, kw_only=True)
class MaskPAN(MaskRCNN):
    neck: Literal["pan", "fpn"]

    strides = (4, 8, 16)
    loss_weights: ClassVar[dict[str, float]] = {"rpn_box": 3}

    def network(self) -> Network:
        width = self.architecture.width
        rpn = SeparateHeads(rpn_head(width, self.anchors_per_cell) for _ in self.strides)
        return self.around(Trunk(Backbone(self.architecture), width, self.neck == "pan"), rpn)


PAPER = MaskPAN
