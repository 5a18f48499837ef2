"""MSR (Xue et al., IJCAI 2019): cells in a word's central band point to their nearest border. See README.md."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from curvebench.common.annotations import Array, Detection
from curvebench.common.backbone import Backbone
from curvebench.common.geometry import thickness
from curvebench.common.losses import dice_loss, masked_mean
from curvebench.common.necks import MapHead, MergeBranch, upsample
from curvebench.common.paper import Labels, Paper
from curvebench.common.raster import Canvas, centers, fill, to_border
from curvebench.common.ribbon import long_sides, trim
from curvebench.papers.msr.decoder import decode

RUNGS = 16
INSET = 0.25  # of the word's height, from both sides and both ends
TYPICAL_OFFSET = 12.0  # input pixels: what an output of 1 means (ours)


class Targets(NamedTuple):
    central: Tensor
    offsets: Tensor
    """`(2, height, width)` x and y from a central cell to the nearest border point, in cells."""
    unit: Tensor
    """The word's half height, in which the regression error is measured."""
    valid: Tensor


class TwoScales(nn.Module):
    """Runs one backbone on the image and on a copy of half the size, and concatenates levels of equal resolution."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        c2, c3, c4, c5 = backbone.channels
        self.channels = [c2, c3 + c2, c4 + c3, c5 + c4 + c5]

    def forward(self, images: Tensor) -> list[Tensor]:
        full, half = self.backbone(images), self.backbone(F.avg_pool2d(images, 2))
        return [
            full[0],
            torch.cat([full[1], half[0]], dim=1),
            torch.cat([full[2], half[1]], dim=1),
            torch.cat([full[3], half[2], upsample(half[3], full[3])], dim=1),
        ]


@dataclass(frozen=True, kw_only=True)
class MSR(Paper[nn.Sequential, Targets, Array]):
    multi_scale: bool

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        canvas = Canvas(labels.words, labels.size, self.architecture.stride)
        central, offsets = np.zeros(canvas.shape, bool), np.zeros((2, *canvas.shape), np.float32)
        unit = np.ones(canvas.shape, np.float32)
        for polygon in canvas.polygons:
            one, other = long_sides(polygon, RUNGS)
            height = thickness(polygon)
            band = trim(np.hstack([(one + other) / 2, (one - other) * (0.5 - INSET)]), INSET * height, INSET * height)
            middle, reach = band[:, :2], band[:, 2:]
            window, cells = fill(np.concatenate([middle + reach, (middle - reach)[::-1]]), canvas.shape)
            if not cells.any():
                canvas.give_up(polygon)
                continue
            central[window] |= cells
            offsets[:, *window][:, cells] = to_border(centers(window, cells), polygon).T
            unit[window][cells] = height / 2
        return Targets(*map(torch.from_numpy, (central, offsets, unit, canvas.valid))), canvas.given_up

    def network(self) -> nn.Sequential:
        backbone, width = Backbone(self.architecture), self.architecture.width
        features = TwoScales(backbone) if self.multi_scale else backbone
        neck = MergeBranch(features.channels, width)
        return nn.Sequential(features, neck, MapHead(neck.channels, width, 3, self.architecture.stride))

    def _predict(self, network: nn.Sequential, images: Tensor) -> tuple[Tensor, Tensor]:
        logits, raw = network(images).split([1, 2], dim=1)
        return logits[:, 0].sigmoid(), raw * (TYPICAL_OFFSET / self.architecture.stride)

    def losses(self, network: nn.Sequential, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        central, offsets = self._predict(network, images)
        error = (offsets - targets.offsets) / targets.unit[:, None]
        smooth = F.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=0.1).mean(1)
        return {
            "central": dice_loss(central, targets.central, targets.valid),
            "offsets": masked_mean(smooth, (targets.central & targets.valid) / targets.unit),
        }

    def infer(self, network: nn.Sequential, image: Tensor) -> Array:
        central, offsets = self._predict(network, image)
        return torch.cat([central, offsets[0]]).cpu().numpy()

    def ideal(self, targets: Targets) -> Array:
        return torch.cat([targets.central[None], targets.offsets]).numpy()

    def decode(self, outputs: Array, threshold: float) -> list[Detection]:
        return decode(outputs, threshold, self.architecture.stride)


PAPER = MSR
