"""PSENet (Wang et al., CVPR 2019): separate words on their smallest kernel, then grow them back. See README.md."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from curvebench.common.annotations import Array, Detection
from curvebench.common.backbone import Backbone
from curvebench.common.geometry import offsets, shrink_distance
from curvebench.common.losses import dice_loss, with_hard_negatives
from curvebench.common.necks import FusedPyramid, MapHead
from curvebench.common.paper import Labels, Paper
from curvebench.common.raster import Canvas, paint
from curvebench.papers.psenet.decoder import decode

TEXT_WEIGHT = 0.7  # the paper's lambda
NEGATIVE_RATIO = 3


class Targets(NamedTuple):
    kernels: Tensor
    """`(n, height, width)` boolean, from the smallest kernel to the whole text."""
    valid: Tensor


@dataclass(frozen=True, kw_only=True)
class PSENet(Paper[nn.Sequential, Targets, Array]):
    kernels: Annotated[int, Field(ge=2, le=32)]
    min_scale: Annotated[float, Field(gt=0, le=1)]
    expand: bool

    decoding_switches = ("expand",)

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        canvas = Canvas(labels.words, labels.size, self.architecture.stride)
        ratios = np.linspace(self.min_scale, 1, self.kernels)[:-1]  # r_i = 1 - (1 - m)(n - i) / (n - 1)
        kernels = np.zeros((self.kernels, *canvas.shape), bool)
        for polygon in canvas.polygons:
            shrunk = offsets(polygon, [-shrink_distance(polygon, ratio) for ratio in ratios])
            if shrunk[0] is None or not paint(kernels[0], shrunk[0], True):
                canvas.give_up(polygon)
                continue
            for kernel, outline in zip(kernels[1:], [*shrunk[1:], polygon], strict=True):
                paint(kernel, polygon if outline is None else outline, True)
        return Targets(torch.from_numpy(kernels), torch.from_numpy(canvas.valid)), canvas.given_up

    def network(self) -> nn.Sequential:
        backbone, width = Backbone(self.architecture), self.architecture.width
        head = MapHead(width, width, self.kernels, self.architecture.stride)
        return nn.Sequential(backbone, FusedPyramid(backbone.channels, width), head)

    def losses(self, network: nn.Sequential, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        shrunk, whole = network(images).sigmoid().split([self.kernels - 1, 1], dim=1)
        text, true_text = whole[:, 0], targets.kernels[:, -1]
        mined = with_hard_negatives(text, true_text, targets.valid, NEGATIVE_RATIO)
        inside = (true_text & targets.valid)[:, None]
        return {
            "text": TEXT_WEIGHT * dice_loss(text, true_text, mined),
            "kernels": (1 - TEXT_WEIGHT) * dice_loss(shrunk, targets.kernels[:, :-1], inside),
        }

    def infer(self, network: nn.Sequential, image: Tensor) -> Array:
        return network(image)[0].sigmoid().cpu().numpy()

    def ideal(self, targets: Targets) -> Array:
        return targets.kernels.float().numpy()

    def decode(self, outputs: Array, threshold: float) -> list[Detection]:
        return decode(outputs, threshold, self.architecture.stride, self.expand)


PAPER = PSENet
