"""SPCNet (Xie et al., AAAI 2019): Mask R-CNN, guided and rescored by a segmentation of the image. See README.md."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import roi_align

from curvebench.common.annotations import Size
from curvebench.common.backbone import Backbone
from curvebench.common.losses import masked_mean
from curvebench.common.necks import MapHead, projection, upsample
from curvebench.common.paper import Labels
from curvebench.common.raster import Canvas, paint
from curvebench.common.two_stage.boxes import Targets, as_rois
from curvebench.common.two_stage.detector import Sample
from curvebench.common.two_stage.heads import Features, Network
from curvebench.common.two_stage.mask_rcnn import (
    FINEST,
    MASK_SIDE,
    MASK_THRESHOLD,
    MaskRCNN,
    PyramidTrunk,
    pyramid_features,
)


class TextContext(nn.Module):
    """The text context module (TCM) of one level. One logit stands for the paper's softmax over two."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.text_feature, self.segment = projection(width, width, 3), MapHead(width, width // 4, 1, FINEST)

    def forward(self, level: Tensor) -> tuple[Tensor, Tensor]:
        feature = self.text_feature(level)
        logits = self.segment(feature)
        return torch.addcmul(feature, level, logits.sigmoid().exp().to(level.dtype)), logits


class ContextTrunk(PyramidTrunk):
    def __init__(self, backbone: Backbone, width: int) -> None:
        super().__init__(backbone, width)
        self.contexts = nn.ModuleList(TextContext(width) for _ in backbone.channels)

    def forward(self, images: Tensor) -> Features:
        pyramid = self.pyramid(self.backbone(images))
        levels, text = zip(
            *(context(level) for context, level in zip(self.contexts, pyramid, strict=True)), strict=True
        )
        return pyramid_features(levels, [upsample(logits, text[0], "bilinear")[:, 0] for logits in text])


def rescored(scores: Tensor, boxes: Tensor, masks: Tensor, text: Tensor) -> Tensor:
    """The softmax of class score plus instance score: the mean of `text`, at stride 4, over a mask's pixels."""
    inside = masks > MASK_THRESHOLD
    values = roi_align(text[None, None], as_rois(boxes), MASK_SIDE, 1 / FINEST, 1, True)[:, 0]
    instance = (values * inside).sum((1, 2)) / inside.sum((1, 2)).clamp(min=1)
    return (2 * (scores + instance - 1)).sigmoid()


@dataclass(frozen=True, kw_only=True)
class SPCNet(MaskRCNN):
    context: bool
    rescore: bool

    decoding_switches: ClassVar[tuple[str, ...]] = (*MaskRCNN.decoding_switches, "rescore")

    def network(self) -> Network:
        trunk = ContextTrunk if self.context else PyramidTrunk
        return self.around(trunk(Backbone(self.architecture), self.architecture.width))

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        targets, given_up = super().encode(labels)
        canvas = Canvas(labels.words, labels.size, FINEST)
        text = np.zeros(canvas.shape, bool)
        for polygon in canvas.polygons:
            paint(text, polygon, True)
        return targets._replace(text=torch.from_numpy(np.stack([text, canvas.valid]))), given_up

    def second_losses(
        self, network: Network, features: Features, sample: Sample, targets: Targets
    ) -> dict[str, Tensor]:
        losses = super().second_losses(network, features, sample, targets)
        if self.context:
            logits = torch.stack(list(features.text))
            text, valid = (part.expand_as(logits) for part in targets.text.unbind(1))
            entropy = F.binary_cross_entropy_with_logits(logits, text.float(), reduction="none")
            losses["segmentation"] = masked_mean(entropy, valid)
        return losses

    def candidates(self, network: Network, features: Features, proposed: Tensor, size: Size) -> tuple[Tensor, ...]:
        boxes, scores, masks = super().candidates(network, features, proposed, size)
        if self.context and self.rescore:
            scores = rescored(scores, boxes, masks, torch.cat(list(features.text)).sigmoid().mean(0))
        return boxes, scores, masks


PAPER = SPCNet
