"""FTSN (Dai et al., ICPR 2018): FCIS on fused features, with an NMS on masks. See README.md."""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.models.detection._utils import BoxCoder
from torchvision.ops import remove_small_boxes

from curvebench.common.annotations import Array, Detection, Polygon, Size
from curvebench.common.backbone import Backbone
from curvebench.common.losses import masked_mean
from curvebench.common.nms import greedy_nms
from curvebench.common.two_stage.boxes import MIN_SIDE, Targets, as_rois
from curvebench.common.two_stage.detector import Candidates, Sample, TwoStage, worth_describing
from curvebench.common.two_stage.heads import Features, Network, PositionSensitiveHead, rpn_head
from curvebench.common.two_stage.masks import mask_outline, moved_masks, word_mask
from curvebench.papers.ftsn.decoder import voted_masks
from curvebench.papers.ftsn.network import SIDE, STRIDE, FusedTrunk, InsideOutside, class_and_mask

MASK_THRESHOLD = 0.4
MINED_FROM = 2  # times the RoIs that are trained on; FCIS takes 128 of 300


@dataclass(frozen=True, kw_only=True)
class FTSN(TwoStage):
    dilated: bool
    hard_examples: bool
    voting: bool

    decoding_switches: ClassVar[tuple[str, ...]] = (*TwoStage.decoding_switches, "voting")
    coder = BoxCoder((5.0, 5.0, 2.0, 2.0))
    loss_weights: ClassVar[dict[str, float]] = {"rpn_box": 0.2, "class": 1, "mask": 2, "box": 0.2}

    def network(self) -> Network:
        width = self.architecture.width
        return Network(
            FusedTrunk(Backbone(self.architecture, self.dilated), width),
            rpn_head(2 * width, self.anchors_per_cell),
            PositionSensitiveHead(4 * width, STRIDE, 4),
            InsideOutside(4 * width),
        )

    def describe(self, polygon: Polygon) -> Array:
        return word_mask(polygon)

    def sample(self, proposed: list[Tensor], targets: Targets, size: Size, count: int) -> Sample:
        return super().sample(proposed, targets, size, count * MINED_FROM if self.hard_examples else count)

    def second_losses(
        self, network: Network, features: Features, sample: Sample, targets: Targets
    ) -> dict[str, Tensor]:
        logits, masks = class_and_mask(network.shape_head(features.pooled, sample.rois))
        terms = self.box_losses(network.box_head(features.pooled, sample.rois), logits, sample)
        positive = sample.classes > 0
        words = sample.take(positive)
        true = moved_masks(words.shapes, words.boxes, words.rois[:, 1:], SIDE) >= MASK_THRESHOLD
        entropy = F.binary_cross_entropy_with_logits(masks[positive], true.float(), reduction="none").mean((1, 2))
        terms["mask"] = torch.zeros_like(terms["class"]).masked_scatter(positive, entropy)
        difficulty = torch.stack([self.loss_weights[name] * term for name, term in terms.items()]).sum(0)
        worst = difficulty.topk(min(self.rois * len(features.pooled[0]), len(difficulty))).indices
        mined = torch.zeros_like(positive).index_fill(0, worst, True)
        return {name: masked_mean(term, mined & positive if name == "mask" else mined) for name, term in terms.items()}

    def candidates(self, network: Network, features: Features, proposed: Tensor, size: Size) -> tuple[Tensor, ...]:
        """As in FCIS, the refined boxes are pooled too. A mask stays with the box that it was pooled from."""
        refined = self.refine(network.box_head(features.pooled, as_rois(proposed)), proposed, size)
        boxes = torch.cat([proposed, refined[remove_small_boxes(refined, MIN_SIDE)]])
        logits, masks = class_and_mask(network.shape_head(features.pooled, as_rois(boxes)))
        scores = logits.softmax(1)[:, 1]
        kept = worth_describing(boxes, scores)
        return boxes[kept], scores[kept], masks[kept].sigmoid()

    def ideal_shapes(self, targets: Targets) -> Tensor:
        return (moved_masks(targets.shapes, targets.boxes, targets.boxes, SIDE) >= MASK_THRESHOLD).float()

    def outline(self, box: Array, shape: Array) -> Polygon | None:
        return mask_outline(box, shape, MASK_THRESHOLD)

    def decode(self, outputs: Candidates, threshold: float) -> list[Detection]:
        numbers = self.outlined(outputs)
        kept = greedy_nms(list(numbers), threshold, self.nms)
        if not self.voting:
            return kept
        voted = (self.outline(*vote) for vote in voted_masks(outputs, [numbers[found] for found in kept]))
        return [found if new is None else replace(found, polygon=new) for found, new in zip(kept, voted, strict=True)]


PAPER = FTSN
