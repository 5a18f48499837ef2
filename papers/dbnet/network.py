"""Two like heads on a fused pyramid, and the optional deformable backbone."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops import deform_conv2d

from curvebench.common.backbone import Architecture, Backbone
from curvebench.common.necks import FusedPyramid, MapHead


class Network(nn.Module):
    def __init__(self, architecture: Architecture, hidden: int, with_threshold: bool, deformable: bool) -> None:
        super().__init__()
        backbone, width = Backbone(architecture), architecture.width
        if deformable:
            _make_deformable(backbone)
        self.features = nn.Sequential(backbone, FusedPyramid(backbone.channels, width))
        self.probability = MapHead(width, hidden, 1, architecture.stride)
        self.threshold = MapHead(width, hidden, 1, architecture.stride) if with_threshold else None


class DeformableConv(nn.Module):
    """A modulated deformable 3x3 convolution that starts out equal to the plain one whose weight it takes."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.stride = plain.weight, plain.stride
        self.offsets = nn.Conv2d(plain.in_channels, 27, 3, plain.stride[0], padding=1)
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        offsets, modulation = self.offsets(features).float().split([18, 9], dim=1)
        with torch.autocast(features.device.type, enabled=False):
            mask = 2 * modulation.sigmoid()
            return deform_conv2d(features.float(), offsets, self.weight, stride=self.stride, padding=1, mask=mask)


def _make_deformable(backbone: Backbone) -> None:
    """Replace the second convolution of each block in stages 3 to 5."""
    backbone.require_resnet("paper.deformable=true")
    blocks: list[Any] = [block for stage in ("layer2", "layer3", "layer4") for block in backbone.body[stage]]
    for block in blocks:
        block.conv2 = DeformableConv(block.conv2)
