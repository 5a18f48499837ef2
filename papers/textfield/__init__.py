"""TextField (Xu et al., TIP 2019): one vector per cell, pointing away from the nearest border. See README.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from curvebench.common.annotations import Array, Detection
from curvebench.common.backbone import Backbone
from curvebench.common.losses import masked_mean, with_hard_negatives
from curvebench.common.necks import MapHead, concatenate_upsampled, conv_block
from curvebench.common.paper import Labels, Paper
from curvebench.common.raster import Canvas, centers, fill, to_border
from curvebench.papers.textfield.decoder import decode

NEGATIVE_RATIO = 3  # the paper's gamma


class Targets(NamedTuple):
    field: Tensor
    """`(2, height, width)` x and y: unit vectors on text, zero elsewhere."""
    text: Tensor
    weight: Tensor
    valid: Tensor


class SideBranches(nn.Module):
    """A branch on each level, upsampled bilinearly to stride 4, concatenated and mixed by a 1x1 convolution."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(conv_block(inputs, width // 2, 1), conv_block(width // 2, width // 2, 5 if level else 3))
            for level, inputs in enumerate(channels)
        )
        self.mix = conv_block(len(channels) * (width // 2), width, 1)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        levels = [branch(level) for branch, level in zip(self.branches, features, strict=True)]
        return self.mix(concatenate_upsampled(levels, "bilinear"))


@dataclass(frozen=True, kw_only=True)
class TextField(Paper[nn.Sequential, Targets, Array]):
    instance_balance: bool

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        canvas = Canvas(labels.words, labels.size, self.architecture.stride)
        field, owner = np.zeros((2, *canvas.shape), np.float32), np.zeros(canvas.shape, np.int32)
        for number, polygon in enumerate(canvas.polygons, 1):
            window, inside = fill(polygon, canvas.shape)
            if not inside.any():
                canvas.give_up(polygon)
                continue
            outward = to_border(centers(window, inside), polygon).T
            field[:, *window][:, inside] = -outward / np.hypot(*outward).clip(min=1e-9)
            owner[window][inside] = number
        text, weight = owner > 0, np.ones(canvas.shape, np.float32)
        if self.instance_balance and text.any():  # every word gets the same total weight
            sizes = np.bincount(owner[text])
            weight[text] = sizes.sum() / (np.count_nonzero(sizes) * sizes[owner[text]])
        return Targets(*map(torch.from_numpy, (field, text, weight, canvas.valid))), canvas.given_up

    def network(self) -> nn.Sequential:
        backbone, width = Backbone(self.architecture), self.architecture.width
        head = MapHead(width, width, 2, self.architecture.stride)
        return nn.Sequential(backbone, SideBranches(backbone.channels, width), head)

    def losses(self, network: nn.Sequential, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        error = (network(images) - targets.field).square().sum(1)
        mined = with_hard_negatives(error, targets.text, targets.valid, NEGATIVE_RATIO)
        return {"field": masked_mean(error, targets.weight * mined)}

    def infer(self, network: nn.Sequential, image: Tensor) -> Array:
        return network(image)[0].cpu().numpy()

    def ideal(self, targets: Targets) -> Array:
        return targets.field.numpy()

    def decode(self, outputs: Array, threshold: float) -> list[Detection]:
        return decode(outputs, threshold, self.architecture.stride)


PAPER = TextField
