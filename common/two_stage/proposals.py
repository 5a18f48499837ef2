"""The region proposal network (RPN), from torchvision's parts.

Its own `RegionProposalNetwork` knows no ignored regions, matches anchors inside the loss, and decodes every anchor.
Here the loader matches them, and only the best are decoded. Its sampler waits for a GPU four times in each image.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.models.detection._utils import BoxCoder, Matcher
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import clip_boxes_to_image, nms

from curvebench.common.annotations import Size
from curvebench.common.two_stage.boxes import BACKGROUND, MIN_SIDE, Targets

MATCHER = Matcher(0.7, 0.3, allow_low_quality_matches=True)
SAMPLED = 256  # anchors of each image, of which up to half are text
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


def draw_anchors(assigned: Tensor) -> tuple[Tensor, Tensor]:
    """The draws of torchvision's sampler, as places in the flattened batch: all of them, and those that are text."""
    kinds = torch.stack([assigned > 0, assigned == BACKGROUND], dim=1)
    images, _, anchors = torch.where(kinds)
    drawn: list[Tensor] = []
    for number, group in enumerate((images * assigned.shape[1] + anchors).split(kinds.sum(2).flatten().tolist())):
        count = SAMPLED - len(drawn[-1]) if number % 2 else SAMPLED // 2
        drawn.append(group[torch.randperm(len(group), device=group.device)[:count]])
    return torch.cat(drawn).sort().values, torch.cat(drawn[::2]).sort().values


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
        sampled, text = draw_anchors(targets.anchors)
        images, anchors = text // len(self.anchors), text % len(self.anchors)
        true = CODER.encode_single(targets.boxes[images, targets.anchors[images, anchors] - 1], self.anchors[anchors])
        is_text = (targets.anchors.flatten()[sampled] > 0).float()
        entropy = F.binary_cross_entropy_with_logits(self.logits.flatten()[sampled], is_text, reduction="sum")
        error = F.smooth_l1_loss(self.deltas[images, anchors].float(), true, beta=BETA, reduction="sum")
        count = max(len(sampled), 1)
        return {"rpn_class": entropy / count, "rpn_box": error / count}

    @torch.no_grad()
    def proposals(self, size: Size, count: int) -> list[Tensor]:
        """Each image's best `count` boxes. All levels compete for them."""
        scores, numbers = self.logits.topk(min(BEFORE_NMS * count, len(self.anchors)))
        deltas = self.deltas.take_along_dim(numbers[..., None], 1).flatten(0, 1).float()
        boxes = clip_boxes_to_image(CODER.decode_single(deltas, self.anchors[numbers.flatten()]), size)
        large = (boxes[:, 2:] - boxes[:, :2] >= MIN_SIDE).all(1)
        (kept,), counts = torch.where(large), large.view_as(scores).sum(1).tolist()
        images = zip(boxes[kept].split(counts), scores.flatten()[kept].split(counts), strict=True)
        return [boxes[nms(boxes, scores, NMS)[:count]] for boxes, scores in images]
