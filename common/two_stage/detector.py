"""What every two-stage method shares: matching, sampling, the box losses and NMS."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import Tensor
from torch.nn import functional as F
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, BoxCoder, Matcher
from torchvision.ops import clip_boxes_to_image, nms, remove_small_boxes

from curvebench.common.annotations import Array, Detection, Polygon, Size
from curvebench.common.geometry import bounds, corners
from curvebench.common.nms import Greedy, greedy_nms
from curvebench.common.paper import Labels, Paper
from curvebench.common.two_stage import proposals
from curvebench.common.two_stage.boxes import MIN_SIDE, Targets, as_rois, assign, visible_part
from curvebench.common.two_stage.heads import Features, Network
from curvebench.common.two_stage.proposals import Objectness

MATCHER = Matcher(0.5, 0.5)
POSITIVE_SHARE = 0.25
MIN_SCORE = 0.2  # under the lowest minimum score but 0 that a run can pick
PROPOSALS_PER_ROI = 2  # in training (ours)
CPU = torch.device("cpu")


class Sample(NamedTuple):
    """The RoIs that a batch trains on, and what each stands for."""

    rois: Tensor
    classes: Tensor
    """0 is background, for which the fields below mean nothing."""
    boxes: Tensor
    confidences: Tensor
    shapes: Tensor

    def take(self, chosen: Tensor) -> "Sample":
        numbers = chosen.nonzero()[:, 0] if chosen.dtype == torch.bool else chosen
        return Sample(*(field[numbers] for field in self))


class Candidates(NamedTuple):
    boxes: Array
    scores: Array
    shapes: Array


@dataclass(frozen=True, kw_only=True)
class TwoStage(Paper[Network, Targets, Candidates]):
    """As it stands this is Faster R-CNN. `decode`'s threshold is that of the NMS. See docs/two_stage.md."""

    anchor_sides: tuple[Annotated[tuple[Annotated[float, Field(ge=4)], ...], Field(min_length=1)], ...]
    anchor_ratios: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    rpn_weight: PositiveFloat
    rois: Annotated[int, Field(ge=4, le=4096)]
    proposals: Annotated[int, Field(ge=1, le=5000)]
    nms: Greedy

    decoding_switches: ClassVar[tuple[str, ...]] = ("proposals", "nms")
    strides: ClassVar[tuple[int, ...]] = (16,)
    """Of the RPN's levels."""
    coder: ClassVar[BoxCoder] = BoxCoder((10.0, 10.0, 5.0, 5.0))
    box_beta: ClassVar[float] = 1 / 9
    loss_weights: ClassVar[dict[str, float]] = {}

    def __post_init__(self) -> None:
        if [len(sides) for sides in self.anchor_sides] != [len(self.anchor_sides[0])] * len(self.strides):
            raise ValueError(f"anchor_sides must hold {len(self.strides)} lists of one length, one for each level")

    @property
    def anchors_per_cell(self) -> int:
        return len(self.anchor_sides[0]) * len(self.anchor_ratios)

    @abstractmethod
    def network(self) -> Network:
        """The box head gives four deltas and then a logit for each class."""

    def describe(self, polygon: Polygon) -> Array:
        """What the shape head learns of a word. Every word gives an array of the same shape."""
        return np.zeros(0, np.float32)

    def shape_losses(self, network: Network, features: Features, words: Sample) -> dict[str, Tensor]:
        """For RoIs that stand for words, of which there may be none."""
        return {}

    def shapes(self, network: Network, features: Features, proposed: Tensor, refined: Tensor) -> Tensor:
        """What `outline` needs, for each candidate."""
        return refined[:, :0]

    def ideal_shapes(self, targets: Targets) -> Tensor:
        return targets.shapes

    def outline(self, box: Array, shape: Array) -> Polygon | None:
        return corners(box)

    def instances(self, labels: Labels) -> list[tuple[Polygon, int, float]]:
        """What is to be detected: outlines with their class and confidence."""
        return [(word.polygon, 1, word.confidence) for word in labels.words if not word.ignored]

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        wanted = self.instances(labels)
        kept = [(part, k, sure) for whole, k, sure in wanted if (part := visible_part(whole, labels.size)) is not None]
        boxes = _boxes([polygon for polygon, _, _ in kept])
        ignored = _boxes([word.polygon for word in labels.words if word.ignored])
        spare = corners(np.array([0.0, 0, 2, 1]))  # gives an image without words its shapes' shape
        shapes = np.stack([self.describe(polygon) for polygon, _, _ in kept] or [self.describe(spare)])
        targets = Targets(
            boxes,
            np.array([kind for _, kind, _ in kept], int),
            torch.tensor([confidence for _, _, confidence in kept], dtype=torch.float32),
            torch.from_numpy(shapes[: len(kept)]),
            ignored,
            assign(self._anchors(labels.size, CPU), boxes, ignored, labels.size, proposals.MATCHER).int(),
            torch.zeros(0),
        )
        return targets, len(wanted) - len(kept)

    def _anchors(self, size: Size, device: torch.device) -> Tensor:
        return proposals.anchor_boxes(size, self.strides, self.anchor_sides, self.anchor_ratios, device)

    def _first_stage(self, network: Network, images: Tensor) -> tuple[Features, Objectness, Size]:
        features, size = network.trunk(images), (images.shape[2], images.shape[3])
        logits, deltas = network.rpn(features.proposing)
        return features, Objectness.of(logits, deltas, self._anchors(size, images.device)), size

    def losses(self, network: Network, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        features, objectness, size = self._first_stage(network, images)
        sample = self.sample(objectness.proposals(size, PROPOSALS_PER_ROI * self.rois), targets, size, self.rois)
        losses = {name: self.rpn_weight * loss for name, loss in objectness.losses(targets).items()}
        losses |= self.second_losses(network, features, sample, targets)
        return {name: self.loss_weights.get(name, 1.0) * loss for name, loss in losses.items()}

    def sample(self, proposed: list[Tensor], targets: Targets, size: Size, count: int) -> Sample:
        """`count` RoIs of each image, drawn from its proposals and its true boxes.

        The work is small and its sizes depend on the data, so the host does it, and does not wait for each image.
        """
        sampler, device = BalancedPositiveNegativeSampler(count, POSITIVE_SHARE), targets.boxes.device
        words, ignored = targets.boxes.cpu(), targets.ignored.cpu()
        rois, places = [], []
        for image, boxes in enumerate(torch.cat(proposed).cpu().split([len(boxes) for boxes in proposed])):
            true = words[image, : np.count_nonzero(targets.classes[image])]
            boxes = torch.cat([boxes, true])
            assigned = assign(boxes, true, ignored[image], size, MATCHER)
            (positive,), (negative,) = sampler([assigned])
            (chosen,) = torch.where(positive | negative)
            rois.append(F.pad(boxes[chosen], (1, 0), value=image))
            places.append(torch.where(assigned[chosen] > 0, assigned[chosen] + image * words.shape[1], 0))
        drawn = torch.cat(rois), torch.cat(places), torch.from_numpy(targets.classes)
        roi, place, classes = (part.to(device, non_blocking=True) for part in drawn)
        tables = (field.flatten(0, 1) for field in (classes, targets.boxes, targets.confidences, targets.shapes))
        return Sample(roi, *(torch.cat([t.new_zeros(1, *t.shape[1:]), t])[place] for t in tables))

    def second_losses(
        self, network: Network, features: Features, sample: Sample, targets: Targets
    ) -> dict[str, Tensor]:
        outputs = network.box_head(features.pooled, sample.rois)
        terms = self.box_losses(outputs[:, :4], outputs[:, 4:], sample)
        means = {name: term.sum() / max(len(term), 1) for name, term in terms.items()}
        return means | self.shape_losses(network, features, sample.take(sample.classes == 1))

    def box_losses(self, deltas: Tensor, logits: Tensor, sample: Sample) -> dict[str, Tensor]:
        """For each RoI. A word's confidence is a soft target: the rest of the probability goes to the background."""
        positive, boxes = sample.classes > 0, sample.rois[:, 1:]
        true = self.coder.encode_single(torch.where(positive[:, None], sample.boxes, boxes), boxes)
        surprise = -logits.log_softmax(1)
        return {
            "class": surprise[:, 0].lerp(surprise.gather(1, sample.classes[:, None])[:, 0], sample.confidences),
            "box": F.smooth_l1_loss(deltas, true, beta=self.box_beta, reduction="none").sum(1) * positive,
        }

    def infer(self, network: Network, image: Tensor) -> Candidates:
        features, objectness, size = self._first_stage(network, image)
        (proposed,) = objectness.proposals(size, self.proposals)
        return Candidates(*(part.cpu().numpy() for part in self.candidates(network, features, proposed, size)))

    def candidates(self, network: Network, features: Features, proposed: Tensor, size: Size) -> tuple[Tensor, ...]:
        """The fields of `Candidates`."""
        outputs = network.box_head(features.pooled, as_rois(proposed))
        refined, scores = self.refine(outputs[:, :4], proposed, size), outputs[:, 4:].softmax(1)[:, 1]
        kept = worth_describing(refined, scores)
        return refined[kept], scores[kept], self.shapes(network, features, proposed[kept], refined[kept])

    def refine(self, deltas: Tensor, boxes: Tensor, size: Size) -> Tensor:
        return clip_boxes_to_image(self.coder.decode_single(deltas, boxes), size)

    def ideal(self, targets: Targets) -> Candidates:
        """The true boxes are the proposals."""
        return Candidates(targets.boxes.numpy(), np.ones(len(targets.boxes)), self.ideal_shapes(targets).numpy())

    def outlined(self, candidates: Candidates) -> dict[Detection, int]:
        """Each candidate that has an outline, with its number."""
        outlines = map(self.outline, candidates.boxes.astype(np.float64), candidates.shapes)
        numbered = ((k, polygon) for k, polygon in enumerate(outlines) if polygon is not None)
        return {Detection(polygon, float(candidates.scores[k])): k for k, polygon in numbered}

    def decode(self, outputs: Candidates, threshold: float) -> list[Detection]:
        return greedy_nms(list(self.outlined(outputs)), threshold, self.nms)


def worth_describing(boxes: Tensor, scores: Tensor) -> Tensor:
    """The numbers of the likely boxes, without near copies. The NMS here is no stricter than the RPN's."""
    large = remove_small_boxes(boxes, MIN_SIDE)
    likely = large[scores[large] > MIN_SCORE]
    return likely[nms(boxes[likely], scores[likely], proposals.NMS)]


def _boxes(polygons: list[Polygon]) -> Tensor:
    return torch.from_numpy(np.array([bounds(polygon) for polygon in polygons], np.float32).reshape(-1, 4))
