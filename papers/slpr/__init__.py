"""SLPR (Zhu and Du, ICPR 2018): regress where evenly spaced lines cross the outline. See README.md."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from curvebench.common.annotations import Array, Polygon
from curvebench.common.backbone import Backbone
from curvebench.common.geometry import bounds
from curvebench.common.two_stage.boxes import as_rois, within
from curvebench.common.two_stage.detector import Sample, TwoStage
from curvebench.common.two_stage.heads import DenseHead, Features, Network, OneLevel, PositionSensitiveHead, rpn_head
from curvebench.papers.slpr.decoder import from_all_points, from_long_sides
from curvebench.papers.slpr.lines import LINES, crossings

STRIDE = 16
SQUARISH = 0.8  # the paper's k
TALL_WEIGHT = 4


@dataclass(frozen=True, kw_only=True)
class SLPR(TwoStage):
    head: Literal["rfcn", "faster"]
    dilated: bool
    long_sides_only: bool
    point_beta: PositiveFloat
    point_weight: PositiveFloat
    restore: Literal["pls", "bhvp"]

    decoding_switches: ClassVar[tuple[str, ...]] = (*TwoStage.decoding_switches, "restore")

    def network(self) -> Network:
        backbone, width = Backbone(self.architecture, self.dilated), self.architecture.width
        box_head, point_head = (
            PositionSensitiveHead(4 * width, STRIDE, outputs)
            if self.head == "rfcn"
            else DenseHead(4 * width, STRIDE, width, outputs)
            for outputs in (4 + 2, 4 * LINES)
        )
        trunk = nn.Sequential(backbone, OneLevel(backbone.channels, width))
        return Network(trunk, rpn_head(2 * width, self.anchors_per_cell), box_head, point_head)

    def describe(self, polygon: Polygon) -> Array:
        return crossings(polygon, bounds(polygon)).astype(np.float32)

    def _predict(self, network: Network, features: Features, rois: Tensor) -> Tensor:
        """In units of the RoI. Outputs of 0 mean its own border."""
        ends = torch.arange(2, device=rois.device).repeat_interleave(LINES)[:, None]
        return network.shape_head(features.pooled, rois).view(-1, 2 * LINES, 2) + ends

    def shape_losses(self, network: Network, features: Features, words: Sample) -> dict[str, Tensor]:
        predicted, true = self._predict(network, features, words.rois), within(words.shapes, words.rois[:, 1:])
        x, y = F.smooth_l1_loss(predicted, true, beta=self.point_beta, reduction="none").sum(1).T
        if self.long_sides_only:
            width, height = (words.boxes[:, 2:] - words.boxes[:, :2]).T
            x, y = TALL_WEIGHT * (height / width > SQUARISH) * x, (height / width < 1 / SQUARISH) * y
        return {"points": self.point_weight * (x + y).sum() / (4 * LINES * self.rois * len(features.pooled[0]))}

    def shapes(self, network: Network, features: Features, proposed: Tensor, refined: Tensor) -> Tensor:
        relative = self._predict(network, features, as_rois(proposed))
        return proposed[:, None, :2] + relative * (proposed[:, None, 2:] - proposed[:, None, :2])

    def outline(self, box: Array, shape: Array) -> Polygon | None:
        return (from_long_sides if self.restore == "pls" else from_all_points)(box, shape)


PAPER = SLPR
