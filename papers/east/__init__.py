"""EAST (Zhou et al., CVPR 2017): every cell near a word's middle predicts the whole box. See README.md."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from curvebench.common import rbox
from curvebench.common.annotations import Array, Detection
from curvebench.common.backbone import Backbone
from curvebench.common.geometry import min_area_rectangle
from curvebench.common.losses import dice_loss, masked_mean
from curvebench.common.necks import MapHead, MergeBranch
from curvebench.common.nms import Dense
from curvebench.common.paper import Labels, Paper
from curvebench.common.raster import Canvas, centers

QUAD_PRIOR = (-2, -1, 2, -1, 2, 1, -2, 1)  # what outputs of 0 mean, in units of `TYPICAL_DISTANCE` (ours)


class Targets(NamedTuple):
    core: Tensor
    geometry: Tensor
    """In cells. RBOX: four distances and the angle. QUAD: x and y offsets to the four corners."""
    weight: Tensor
    """Of each cell in the geometry loss: 0 off the cores."""
    valid: Tensor


def balanced_cross_entropy(logits: Tensor, core: Tensor, valid: Tensor) -> Tensor:
    """Equations 5 and 6: positives weigh beta, the share of negatives, and negatives 1 - beta.

    The sum is divided by the total weight. Divided by the cell count, it would be a hundredth of the geometry loss.
    """
    beta = 1 - masked_mean(core, valid)
    weights = torch.where(core, beta, (1 - beta).clamp(min=1e-3)) * valid
    return masked_mean(F.binary_cross_entropy_with_logits(logits, core.float(), reduction="none"), weights)


def quad_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """Equations 11 to 13, per cell: smooth L1 in pixels over 8 shortest true edges, for the best corner order."""
    predicted, true = predicted * rbox.STRIDE, true * rbox.STRIDE
    edges = (true - true.roll(2, dims=1)).unflatten(1, (4, 2))
    shortest = edges.square().sum(2).amin(1).sqrt().clamp(min=1)
    orders = [F.smooth_l1_loss(predicted, true.roll(2 * turn, dims=1), reduction="none").sum(1) for turn in range(4)]
    return torch.stack(orders).amin(0) / (8 * shortest)


@dataclass(frozen=True, kw_only=True)
class EAST(Paper[nn.Sequential, Targets, Array]):
    geometry: Literal["rbox", "quad"]
    score_loss: Literal["balanced", "dice"]
    balance_words: bool
    nms: Dense
    nms_threshold: Annotated[float, Field(gt=0, lt=1)]

    decoding_switches = (
        "nms",
        "nms_threshold",
    )

    @property
    def channels(self) -> int:
        return 5 if self.geometry == "rbox" else 8

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        canvas = Canvas(labels.words, labels.size, rbox.STRIDE)
        cores, geometry = rbox.word_cores(canvas), np.zeros((self.channels, *canvas.shape), np.float32)
        for _, quadrilateral, window, cells in cores:
            points = centers(window, cells)
            geometry[:, *window][:, cells] = (
                rbox.rbox_geometry(points, min_area_rectangle(quadrilateral))
                if self.geometry == "rbox"
                else (quadrilateral - points[:, None]).reshape(-1, 8).T
            )
        weight = rbox.core_weights(cores, canvas.shape, self.balance_words)
        return Targets(
            *map(torch.from_numpy, (weight > 0, geometry, weight * canvas.valid, canvas.valid))
        ), canvas.given_up

    def network(self) -> nn.Sequential:
        backbone, width = Backbone(self.architecture), self.architecture.width
        neck = MergeBranch(backbone.channels, width)
        return nn.Sequential(backbone, neck, MapHead(neck.channels, width, 1 + self.channels, rbox.STRIDE))

    def _predict(self, network: nn.Sequential, images: Tensor) -> tuple[Tensor, Tensor]:
        logits, raw = network(images).split([1, self.channels], dim=1)
        if self.geometry == "rbox":
            return logits[:, 0], rbox.activate_rbox(raw)
        offsets = [channel + prior for channel, prior in zip(raw.unbind(1), QUAD_PRIOR, strict=True)]
        return logits[:, 0], torch.stack(offsets, dim=1) * rbox.TYPICAL_DISTANCE

    def losses(self, network: nn.Sequential, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        logits, geometry = self._predict(network, images)
        if self.score_loss == "dice":  # pooled over the batch, so that crops without text teach too
            score = dice_loss(*(maps.flatten(0, 1) for maps in (logits.sigmoid(), targets.core, targets.valid)))
        else:
            score = balanced_cross_entropy(logits, targets.core, targets.valid)
        if self.geometry == "quad":
            return {"score": score, "quad": masked_mean(quad_loss(geometry, targets.geometry), targets.weight)}
        overlap, angle = rbox.rbox_losses(geometry, targets.geometry)
        return {
            "score": score,
            "iou": masked_mean(overlap, targets.weight),
            "angle": masked_mean(angle, targets.weight),
        }

    def infer(self, network: nn.Sequential, image: Tensor) -> Array:
        logits, geometry = self._predict(network, image)
        return torch.cat([logits.sigmoid(), geometry[0]]).cpu().numpy()

    def ideal(self, targets: Targets) -> Array:
        return torch.cat([targets.core[None], targets.geometry]).numpy()

    def decode(self, outputs: Array, threshold: float) -> list[Detection]:
        return rbox.decode_boxes(outputs, threshold, self.nms, self.nms_threshold)


PAPER = EAST
