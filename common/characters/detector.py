"""The one character detector, CENet's, so that the methods differ only in supervision and grouping."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import nms

from curvebench.common.annotations import Array, Detection, Word
from curvebench.common.backbone import Backbone
from curvebench.common.characters.grouping import local_pairs, text_flow, word_outline
from curvebench.common.geometry import area, bounds, corners, thickness
from curvebench.common.losses import masked_mean, with_hard_negatives
from curvebench.common.necks import FusedPyramid, MapHead
from curvebench.common.paper import Labels, Paper
from curvebench.common.raster import Canvas, Window, centers, fill, paint
from curvebench.common.rbox import level_iou_loss
from curvebench.common.ribbon import long_sides

STRIDE = 4
CORE, NEAR, KNOWN = 0.4, 0.7, 1.4
"""Shares of a character's sides, each with at least its centre's cell (ours). The core is positive. Near it, only the
box is learned. Beyond that, as far as `KNOWN`, it is background even within a word."""
TYPICAL_DISTANCE = 2.0  # cells: what an output of 0 means (ours)
NEGATIVE_RATIO = 3
MIN_SCORE, NMS = 0.1, 0.35  # ours
MAX_CANDIDATES, MAX_CHARACTERS = 6000, 2000  # bound the work on noise; the best stay
LETTERS_PER_HEIGHT = 1.5  # along a word that has no transcript (ours)


class Targets(NamedTuple):
    confidence: Tensor
    """That of the word, on each character's core, and 0 elsewhere."""
    distances: Tensor
    """To the top, right, bottom and left, in cells."""
    weight: Tensor
    """Of each cell in the box loss, so that every character counts alike."""
    valid: Tensor
    """For the score: false on ignored regions, near a core, and within a word wherever no character is known."""
    words: Tensor
    """On each core, the number of its word, from 1."""
    pairs: Tensor
    """`(pairs, 2)` flat numbers of neighbouring characters' central cells. Padding pairs a cell with itself."""


class Characters(NamedTuple):
    boxes: Array
    scores: Array
    vectors: Array
    """What the head predicts at each centre, besides the score and the box."""

    def take(self, chosen: Array) -> "Characters":
        return Characters(*(field[chosen] for field in self))


def even_cut(word: Word) -> Array:
    """`(characters, 4, 2)`: a word cut evenly along its centre line, once for each letter."""
    count = len(word.text or "") or round(LETTERS_PER_HEIGHT * area(word.polygon) / thickness(word.polygon) ** 2)
    one, other = long_sides(word.polygon, min(count, 200) + 1)
    return np.stack([one[:-1], one[1:], other[1:], other[:-1]], axis=1)


@dataclass(frozen=True, kw_only=True)
class CharacterDetector(Paper[nn.Module, Targets, Characters]):
    """`decode`'s threshold is the widest gap within a word, over the characters' size."""

    max_degrees: ClassVar[float] = 60
    """The steepest link between two characters."""

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        """A word without `characters` is cut evenly, as for a ceiling. Training is handed them, true or guessed."""
        canvas = Canvas(labels.words, labels.size, STRIDE)
        confidence, weight = np.zeros((2, *canvas.shape), np.float32)
        distances, words = np.zeros((4, *canvas.shape), np.float32), np.zeros(canvas.shape, np.int32)
        unknown, known = np.zeros((2, *canvas.shape), bool)
        boxes, cells = [], []
        for number, (word, polygon) in enumerate(zip(canvas.words, canvas.polygons, strict=True), 1):
            paint(unknown, polygon, True)
            for box in bounds(even_cut(word) if word.characters is None else word.characters) / STRIDE:
                middle = (box[:2] + box[2:]) / 2
                if (middle < 0).any() or (middle >= canvas.shape[::-1]).any():
                    continue
                cell, half = np.floor(middle), (box[2:] - box[:2]) / 2
                core_box, near_box, known_box = (
                    corners(np.r_[np.minimum(middle - share * half, cell), np.maximum(middle + share * half, cell + 1)])
                    for share in (CORE, NEAR, KNOWN)
                )
                paint(known, known_box, True)
                paint(words, core_box, number)
                paint(confidence, core_box, word.confidence)
                window, near = fill(near_box, canvas.shape)
                near &= (words[window] == 0) | _cells_of(core_box, window)  # another character's core stays its own
                x, y = centers(window, near).T
                distances[:, *window][:, near] = np.maximum([y - box[1], box[2] - x, box[3] - y, x - box[0]], 0)
                weight[window][near] = word.confidence / len(x)
                boxes.append(box)
                cells.append(int(cell[1]) * canvas.shape[1] + int(cell[0]))
        pairs = np.array(cells, int)[local_pairs(np.reshape(boxes, (-1, 4)))]
        valid = canvas.valid & ((words > 0) | ((known | ~unknown) & (weight == 0)))
        maps = confidence, distances, weight * canvas.valid, valid, words, pairs
        return Targets(*map(torch.from_numpy, maps)), 0

    def network(self) -> nn.Module:
        backbone, width = Backbone(self.architecture), self.architecture.width
        return nn.Sequential(backbone, FusedPyramid(backbone.channels, width), self.head(width))

    def head(self, width: int) -> nn.Module:
        """Gives a logit, four distances, and whatever else the paper wants."""
        return MapHead(width, width, 5, STRIDE)

    def classification(self, logits: Tensor, core: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(logits, core.float(), reduction="none")

    def losses(self, network: nn.Module, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        return self.map_losses(network(images), targets)

    def map_losses(self, maps: Tensor, targets: Targets) -> dict[str, Tensor]:
        """A guessed character counts by its word's confidence."""
        core = targets.confidence > 0
        error = self.classification(maps[:, 0], core)
        mined = with_hard_negatives(maps[:, 0].sigmoid(), core, targets.valid, NEGATIVE_RATIO)
        return {
            "score": masked_mean(error * torch.where(core, targets.confidence, 1), mined),
            "box": masked_mean(level_iou_loss(_distances(maps), targets.distances), targets.weight),
        }

    def infer(self, network: nn.Module, image: Tensor) -> Characters:
        maps = network(image)
        return find_characters(maps[0, 0].sigmoid(), _distances(maps)[0], maps[0, 5:])

    def ideal(self, targets: Targets) -> Characters:
        return find_characters(targets.confidence, targets.distances, 2.0 * targets.words[None])

    def groups(self, characters: Characters, threshold: float) -> Iterable[Array]:
        return text_flow(characters.boxes, characters.scores, threshold, self.max_degrees)

    def decode(self, outputs: Characters, threshold: float) -> list[Detection]:
        outlined = ((word_outline(outputs.boxes[group]), group) for group in self.groups(outputs, threshold))
        return [Detection(word, float(outputs.scores[group].mean())) for word, group in outlined if word is not None]


def _cells_of(polygon: Array, window: Window) -> Array:
    rows, columns = window
    mask = np.zeros((rows.stop - rows.start, columns.stop - columns.start), bool)
    paint(mask, polygon - (columns.start, rows.start), True)
    return mask


def _distances(maps: Tensor) -> Tensor:
    return maps[:, 1:5].clamp(-5, 5).exp() * TYPICAL_DISTANCE


def find_characters(scores: Tensor, distances: Tensor, vectors: Tensor) -> Characters:
    """From one image's maps to boxes in the input's pixels, best first."""
    rows, columns = torch.where(scores > MIN_SCORE)
    best = scores[rows, columns].argsort(descending=True, stable=True)[:MAX_CANDIDATES]
    rows, columns = rows[best], columns[best]
    (top, right, bottom, left), x, y = distances[:, rows, columns], columns + 0.5, rows + 0.5
    boxes, values = torch.stack([x - left, y - top, x + right, y + bottom], dim=1), scores[rows, columns]
    kept = nms(boxes, values, NMS)[:MAX_CHARACTERS]
    x, y = ((boxes[kept, :2] + boxes[kept, 2:]) / 2).long().T
    pooled = vectors[:, y.clamp(0, len(scores) - 1), x.clamp(0, scores.shape[1] - 1)].T
    return Characters(*(part.double().cpu().numpy() for part in (boxes[kept] * STRIDE, values[kept], pooled)))
