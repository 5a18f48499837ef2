"""Mask R-CNN (He et al., ICCV 2017) with one class, which several papers build on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from curvebench.common.annotations import Array, Polygon
from curvebench.common.backbone import Backbone
from curvebench.common.necks import MapHead, Pyramid, conv_block
from curvebench.common.two_stage.boxes import Targets, as_rois
from curvebench.common.two_stage.detector import Sample, TwoStage
from curvebench.common.two_stage.heads import DenseHead, Features, Network, for_pooling, pool, rpn_head
from curvebench.common.two_stage.masks import mask_outline, moved_masks, word_mask

FINEST = 4
MASK_SIDE = 28
MASK_THRESHOLD = 0.5


class MaskHead(nn.Module):
    """14x14 RoIAlign, four 3x3 convolutions, and 28x28 logits."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(conv_block(width, width) for _ in range(3)), MapHead(width, width, 1, 2))

    def forward(self, levels: Sequence[Tensor], rois: Tensor) -> Tensor:
        pooled = pool(levels, FINEST, rois, MASK_SIDE // 2)
        return self.layers(pooled.contiguous(memory_format=torch.channels_last))[:, 0]


def pyramid_features(levels: Sequence[Tensor], text: Sequence[Tensor] = ()) -> Features:
    """P2 to P5 for the heads, and for the RPN also P6, which is every other cell of P5."""
    return Features([*levels, levels[-1][..., ::2, ::2]], [for_pooling(level) for level in levels], text)


class PyramidTrunk(nn.Module):
    def __init__(self, backbone: Backbone, width: int) -> None:
        super().__init__()
        self.backbone, self.pyramid = backbone, Pyramid(backbone.channels, width)

    def forward(self, images: Tensor) -> Features:
        return pyramid_features(self.pyramid(self.backbone(images)))


@dataclass(frozen=True, kw_only=True)
class MaskRCNN(TwoStage):
    masks: PositiveInt

    strides: ClassVar[tuple[int, ...]] = (4, 8, 16, 32, 64)

    def network(self) -> Network:
        return self.around(PyramidTrunk(Backbone(self.architecture), self.architecture.width))

    def around(self, trunk: nn.Module, rpn: nn.Module | None = None) -> Network:
        width = self.architecture.width
        rpn = rpn or rpn_head(width, self.anchors_per_cell)
        return Network(trunk, rpn, DenseHead(width, FINEST, width, 4 + 2), MaskHead(width))

    def describe(self, polygon: Polygon) -> Array:
        return word_mask(polygon)

    def shape_losses(self, network: Network, features: Features, words: Sample) -> dict[str, Tensor]:
        if not len(words.rois):
            return {"mask": words.rois.sum()}
        limit = self.masks * len(features.pooled[0])
        words = words.take(torch.randperm(len(words.rois), device=words.rois.device)[:limit])
        true = moved_masks(words.shapes, words.boxes, words.rois[:, 1:], MASK_SIDE)
        return {"mask": F.binary_cross_entropy_with_logits(network.shape_head(features.pooled, words.rois), true)}

    def shapes(self, network: Network, features: Features, proposed: Tensor, refined: Tensor) -> Tensor:
        if not len(refined):
            return refined.new_zeros(0, MASK_SIDE, MASK_SIDE)
        return network.shape_head(features.pooled, as_rois(refined)).sigmoid()

    def ideal_shapes(self, targets: Targets) -> Tensor:
        return moved_masks(targets.shapes, targets.boxes, targets.boxes, MASK_SIDE)

    def outline(self, box: Array, shape: Array) -> Polygon | None:
        return mask_outline(box, shape, MASK_THRESHOLD)
