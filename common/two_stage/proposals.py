"""The region proposal network (RPN), from torchvision's parts.

Its own `RegionProposalNetwork` knows no ignored regions, matches anchors inside the loss, and decodes every anchor.
Here the loader matches them, and only the best are decoded.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, BoxCoder, Matcher
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import clip_boxes_to_image, nms, remove_small_boxes

from curvebench.common.annotations import Size
from curvebench.common.two_stage.boxes import MIN_SIDE, Targets

MATCHER = Matcher(0.7, 0.3, allow_low_quality_matches=True)
SAMPLER = BalancedPositiveNegativeSampler(256, 0.5)
CODER = BoxCoder((1.0, 1.0, 1.0, 1.0))
NMS = 0.7
BEFORE_NMS = 6  # anchors decoded for each proposal wanted
BETA = 1 / 9

Sides = tuple[tuple[float, ...], ...]


@lru_cache(maxsize=16)
def anchor_boxes(
    size: Size, strides: tuple[int, ...], sides: Sides, ratios: tuple[float, ...], device: torch.device
) -> Tensor:
    """By level, row, column, ratio and side. `ratios` are widths over heights; torchvision takes the inverse."""
    generator = AnchorGenerator(sides, ([1 / ratio for ratio in ratios],) * len(sides))
    grids = [(-(-size[0] // stride), -(-size[1] // stride)) for stride in strides]
    return torch.cat(generator.grid_anchors(grids, [(stride, stride) for stride in strides])).to(device)


class Objectness(NamedTuple):
    """An RPN's outputs for a batch, in the order of the anchors."""

    logits: Tensor
    deltas: Tensor
    anchors: Tensor

    @classmethod
    def of(cls, logits: Sequence[Tensor], deltas: Sequence[Tensor], anchors: Tensor) -> "Objectness":
        def flat(levels: Sequence[Tensor]) -> Tensor:
            return torch.cat([level.permute(0, 2, 3, 1).flatten(1) for level in levels], dim=1)

        return cls(flat(logits).float(), flat(deltas).unflatten(1, (-1, 4)), anchors)

    def losses(self, targets: Targets) -> dict[str, Tensor]:
        positive, negative = (torch.stack(masks) for masks in SAMPLER(list(targets.anchors)))
        sampled, (images, anchors) = torch.where(positive | negative), torch.where(positive)
        true = CODER.encode_single(targets.boxes[images, targets.anchors[images, anchors] - 1], self.anchors[anchors])
        entropy = F.binary_cross_entropy_with_logits(self.logits[sampled], positive[sampled].float(), reduction="sum")
        error = F.smooth_l1_loss(self.deltas[images, anchors].float(), true, beta=BETA, reduction="sum")
        count = max(len(sampled[0]), 1)
        return {"rpn_class": entropy / count, "rpn_box": error / count}

    @torch.no_grad()
    def proposals(self, size: Size, count: int) -> list[Tensor]:
        """Each image's best `count` boxes. All levels compete for them."""
        found = []
        best = self.logits.topk(min(BEFORE_NMS * count, len(self.anchors)))
        for scores, numbers, deltas in zip(best.values, best.indices, self.deltas, strict=True):
            boxes = clip_boxes_to_image(CODER.decode_single(deltas[numbers].float(), self.anchors[numbers]), size)
            large = remove_small_boxes(boxes, MIN_SIDE)
            found.append(boxes[large[nms(boxes[large], scores[large], NMS)[:count]]])
        return found
