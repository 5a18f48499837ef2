"""CTD+TLOC (Liu et al., 2017): an R-FCN that regresses 14 vertices, smoothed by an LSTM. See README.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from curvebench.common.annotations import Array, Polygon
from curvebench.common.backbone import Backbone
from curvebench.common.geometry import area, is_simple
from curvebench.common.ribbon import long_sides
from curvebench.common.two_stage.boxes import as_rois
from curvebench.common.two_stage.detector import Sample, TwoStage
from curvebench.common.two_stage.heads import BINS, Features, Network, OneLevel, PositionSensitiveHead, rpn_head

VERTICES = 14
STRIDE = 16
MIN_AREA = 10
RELEASED_ROIS = 300  # the authors' code divides its sums over this many RoIs by 128 and by 32


def vertex_offsets(vertices: Tensor, boxes: Tensor, proposed: Tensor) -> Tensor:
    """Measured from the word's own top-left corner, in units of the proposal's size."""
    size = proposed[:, None, 2:] - proposed[:, None, :2]
    return 0.5 * (vertices - boxes[:, None, :2] - size) / size


def vertices_at(offsets: Tensor, boxes: Tensor, proposed: Tensor) -> Tensor:
    """The inverse of `vertex_offsets`."""
    return boxes[:, None, :2] + (proposed[:, None, 2:] - proposed[:, None, :2]) * (2 * offsets + 1)


class VertexHead(nn.Module):
    """`(RoIs, 14, 2)` offsets. With TLOC, the vertices are an LSTM's steps and their 49 bins its input."""

    def __init__(self, width: int, tloc: bool) -> None:
        super().__init__()
        self.maps = PositionSensitiveHead(4 * width, STRIDE, 2 * VERTICES)
        self.tloc = nn.ModuleList(
            nn.LSTM(BINS**2, width // 2, batch_first=True, bidirectional=True) for _ in range(2 * tloc)
        )

    def forward(self, levels: Sequence[Tensor], rois: Tensor) -> Tensor:
        axes = list(self.maps.bins(levels, rois).view(-1, 2, VERTICES, BINS**2).unbind(1))
        if self.tloc and len(rois):
            with torch.autocast(rois.device.type, enabled=False):
                axes = [lstm(bins)[0] for lstm, bins in zip(self.tloc, axes, strict=True)]
        return torch.stack([steps.mean(2) for steps in axes], dim=2)


@dataclass(frozen=True, kw_only=True)
class CTD(TwoStage):
    tloc: bool
    dilated: bool
    vertex_beta: PositiveFloat

    box_beta = 1.0
    loss_weights: ClassVar[dict[str, float]] = {"class": 6, "box": RELEASED_ROIS / 128, "vertices": RELEASED_ROIS / 32}

    def network(self) -> Network:
        backbone, width = Backbone(self.architecture, self.dilated), self.architecture.width
        return Network(
            nn.Sequential(backbone, OneLevel(backbone.channels, width)),
            rpn_head(2 * width, self.anchors_per_cell),
            PositionSensitiveHead(4 * width, STRIDE, 4 + 2),
            VertexHead(width, self.tloc),
        )

    def describe(self, polygon: Polygon) -> Array:
        """Clockwise: seven points along the upper side, then seven back along the lower."""
        one, other = long_sides(polygon, VERTICES // 2)
        return np.concatenate([one, other[::-1]], dtype=np.float32)

    def shape_losses(self, network: Network, features: Features, words: Sample) -> dict[str, Tensor]:
        true = vertex_offsets(words.shapes, words.boxes, words.rois[:, 1:])
        predicted = network.shape_head(features.pooled, words.rois)
        error = F.smooth_l1_loss(predicted, true, beta=self.vertex_beta, reduction="sum")
        return {"vertices": error / (self.rois * len(features.pooled[0]))}

    def shapes(self, network: Network, features: Features, proposed: Tensor, refined: Tensor) -> Tensor:
        return vertices_at(network.shape_head(features.pooled, as_rois(proposed)), refined, proposed)

    def outline(self, box: Array, shape: Array) -> Polygon | None:
        """Non-polygon suppression."""
        return shape.astype(np.float64) if area(shape) >= MIN_AREA and is_simple(shape) else None


PAPER = CTD
