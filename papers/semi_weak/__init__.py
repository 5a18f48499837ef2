"""Qin et al. (ICDAR 2019): a few polygons, and pseudo-masks for all the other images. See README.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torchvision.ops import box_iou

from curvebench.common.annotations import Array, Detection, Polygon, Scene, Word
from curvebench.common.geometry import bounds
from curvebench.common.images import read_image
from curvebench.common.inference import Detector
from curvebench.common.paper import Workshop
from curvebench.common.procedures import Rounds, round_share, with_progress
from curvebench.common.supervision import Shown, Supervision
from curvebench.common.two_stage.heads import Network
from curvebench.common.two_stage.mask_rcnn import MaskRCNN

FIRST_SHARE = 0.4  # of the crops, on the polygons alone (ours)
NAIVE_SCORE, FILTER_SCORE, FILTER_IOU = 0.5, 0.4, 0.1
USES: dict[str, Shown] = {"none": "nothing", "naive": "pixels", "filter": "boxes", "local": "boxes"}


def _boxes(regions: Sequence[Word | Detection]) -> Array:
    return np.array([bounds(region.polygon) for region in regions]).reshape(-1, 4)


def naive(found: Sequence[Detection]) -> list[Word]:
    return [Word(word.polygon) for word in found if (word.score or 0) > NAIVE_SCORE]


def filtered(found: Sequence[Detection], rectangles: Sequence[Word]) -> list[Word]:
    """Rectangles that are marked as ignored stay so. The others are forgotten, as in the paper."""
    true = _boxes([word for word in rectangles if not word.ignored])
    overlapping = (box_iou(torch.from_numpy(_boxes(found)), torch.from_numpy(true)) > FILTER_IOU).any(1).tolist()
    kept = [word for word, near in zip(found, overlapping, strict=True) if near and (word.score or 0) > FILTER_SCORE]
    return [Word(word.polygon) for word in kept] + [word for word in rectangles if word.ignored]


def local(paper: MaskRCNN, network: Network, detector: Detector, scene: Scene) -> list[Word]:
    """Each rectangle is the proposal for its own mask. One whose mask is empty is ignored."""
    image, boxes = read_image(scene.path, scene.as_viewed), _boxes(scene.words)
    with detector.showing(image) as (inputs, size):
        given = inputs.new_tensor(boxes * np.tile(np.divide(size, image.shape[:2])[::-1], 2))
        masks = paper.shapes(network, network.trunk(inputs), given, given).cpu().numpy()
    outlines = (None if w.ignored else paper.outline(*pair) for w, *pair in zip(scene.words, boxes, masks, strict=True))
    triples = zip(scene.words, outlines, boxes, strict=True)
    return [replace(w, ignored=True) if line is None else Word(stretched(line, box)) for w, line, box in triples]


def stretched(outline: Polygon, box: Array) -> Polygon:
    """A word touches all four sides of its rectangle. Masks fall short of them, and would shrink in every round."""
    return box[:2] + (outline - outline.min(axis=0)) / np.ptp(outline, axis=0) * (box[2:] - box[:2])


@dataclass(frozen=True, kw_only=True)
class SemiWeak(MaskRCNN):
    strategy: Literal["none", "naive", "filter", "local"]
    polygon_share: Annotated[float, Field(gt=0, lt=1)]
    rounds: Rounds

    def supervision(self, dataset: str) -> Supervision:
        return Supervision("source", dataset, "boxes", USES[self.strategy], self.polygon_share)

    def train(self, network: Network, workshop: Workshop) -> None:
        paper, strong, rest = self.as_a(MaskRCNN), workshop.data["source"], workshop.data["target"]
        workshop.fit(paper, network, strong, "polygons", FIRST_SHARE)
        for number in range(1, self.rounds + 1):
            if self.strategy == "local":
                detector = workshop.detector(paper, network)
                labels = [local(paper, network, detector, scene) for scene in with_progress(rest)]
            else:
                pairs = zip(workshop.detect(paper, network, rest), rest, strict=True)
                labels = [naive(found) if self.strategy == "naive" else filtered(found, s.words) for found, s in pairs]
            guessed = [replace(scene, words=tuple(words)) for scene, words in zip(rest, labels, strict=True)]
            workshop.audit(f"round{number}", guessed)
            workshop.fit(paper, network, [*strong, *guessed], f"round{number}", round_share(FIRST_SHARE, self.rounds))


PAPER = SemiWeak
