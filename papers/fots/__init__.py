"""FOTS (Liu et al., CVPR 2018): an EAST-style detector and a CTC recogniser on shared features. See README.md."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
import torch
from pydantic import Field, FilePath
from torch import Tensor, nn
from torch.nn import functional as F

from curvebench.common import rbox
from curvebench.common.annotations import Array, Detection
from curvebench.common.backbone import Backbone
from curvebench.common.geometry import min_area_rectangle
from curvebench.common.losses import hardest, masked_mean
from curvebench.common.necks import MapHead, MergeBranch
from curvebench.common.nms import Dense
from curvebench.common.paper import Labels, Paper
from curvebench.common.raster import Canvas, centers, paint
from curvebench.papers.fots.decoder import greedy_text, nearest_word, read_lexicon
from curvebench.papers.fots.recogniser import Recogniser, columns_of, spacing_loss, spell

NEGATIVES = 512  # per image: this many hard ones, and as many at random
POSITIVES = 128  # likewise, for the regression
WORDS_PER_CROP = 16  # read in training (ours)
WORDS_PER_PASS = 64  # read at once at test, to bound memory
MAX_WORDS_READ = 512


class Targets(NamedTuple):
    core: Tensor
    geometry: Tensor
    weight: Tensor
    """Of each cell in the box loss: 0 off the cores."""
    valid: Tensor
    """False on ignored regions, and on the ring between a word's core and its border."""
    boxes: Array
    """`(words, 4, 2)` rectangles, in cells, of the words that the recogniser learns from."""
    lengths: Array
    """Of their transcripts; 0 marks padding."""
    letters: Array
    """All transcripts' labels, end to end."""


class Outputs(NamedTuple):
    maps: Array
    features: Tensor | None


class Network(nn.Module):
    def __init__(self, backbone: Backbone, width: int, recognition: bool) -> None:
        super().__init__()
        neck = MergeBranch(backbone.channels, width)
        self.shared = nn.Sequential(backbone, neck)
        self.detector = MapHead(neck.channels, width, 6, rbox.STRIDE)
        self.recogniser = Recogniser(neck.channels, width) if recognition else None

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The shared features, the text logits and the RBOX geometry."""
        features = self.shared(images)
        logits, raw = self.detector(features).split([1, 5], dim=1)
        return features, logits[:, 0], rbox.activate_rbox(raw)


@dataclass(frozen=True, kw_only=True)
class FOTS(Paper[Network, Targets, Outputs]):
    recognition: bool
    reading_weight: Annotated[float, Field(gt=0)]
    even_spacing: bool
    hard_examples: bool
    balance_words: bool
    nms: Dense
    nms_threshold: Annotated[float, Field(gt=0, lt=1)]
    lexicon: FilePath | None

    decoding_switches = ("nms", "nms_threshold", "lexicon")

    def __post_init__(self) -> None:
        if self.lexicon:
            read_lexicon(self.lexicon)  # a bad file should stop the run before it trains

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        canvas = Canvas(labels.words, labels.size, rbox.STRIDE)
        cores, ring = rbox.word_cores(canvas), np.zeros(canvas.shape, bool)
        geometry = np.zeros((5, *canvas.shape), np.float32)
        boxes: list[Array] = []
        spellings = []
        for word, quadrilateral, window, cells in cores:
            rectangle = min_area_rectangle(quadrilateral)
            geometry[:, *window][:, cells] = rbox.rbox_geometry(centers(window, cells), rectangle)
            paint(ring, quadrilateral, True)
            spelling = spell(word.text or "")
            needed = len(spelling) + np.count_nonzero(np.diff(spelling) == 0)  # CTC puts a blank between repeats
            if 0 < needed <= columns_of(rectangle[None])[0] and len(boxes) < WORDS_PER_CROP:
                boxes.append(rectangle)
                spellings.append(spelling)
        weight = rbox.core_weights(cores, canvas.shape, self.balance_words)
        core = weight > 0
        targets = Targets(
            torch.from_numpy(core),
            torch.from_numpy(geometry),
            torch.from_numpy(weight),
            torch.from_numpy(canvas.valid & (core | ~ring)),
            np.array(boxes).reshape(-1, 4, 2),
            np.array([len(spelling) for spelling in spellings], int),
            np.array([label for spelling in spellings for label in spelling], int),
        )
        return targets, canvas.given_up

    def network(self) -> Network:
        return Network(Backbone(self.architecture), self.architecture.width, self.recognition)

    def _sample(self, loss: Tensor, candidates: Tensor, count: int) -> Tensor:
        """The `count` hardest candidates and `count` others at random; all of them without hard example mining."""
        if not self.hard_examples:
            return candidates
        hard = hardest(loss, candidates, count)
        return hard | hardest(torch.rand_like(loss), candidates & ~hard, count)

    def losses(self, network: Network, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        features, logits, geometry = network(images)
        positive, negative = targets.core & targets.valid, ~targets.core & targets.valid
        classification = F.binary_cross_entropy_with_logits(logits, targets.core.float(), reduction="none")
        regression = torch.add(*rbox.rbox_losses(geometry, targets.geometry))
        losses = {
            "score": masked_mean(classification, positive | self._sample(classification, negative, NEGATIVES)),
            "box": masked_mean(regression, targets.weight * self._sample(regression, positive, POSITIVES)),
        }
        if network.recogniser is not None:
            losses |= self._reading_losses(network.recogniser, features, targets)
        return losses

    def _reading_losses(self, recogniser: Recogniser, features: Tensor, targets: Targets) -> dict[str, Tensor]:
        """On the true boxes: a slightly wrong one would cut characters off."""
        present = targets.lengths > 0
        text = spacing = features.new_zeros((), dtype=torch.float32)
        if present.any():
            letters, lengths = targets.letters[targets.letters > 0], targets.lengths[present]
            scores, columns = recogniser(features, targets.boxes[present], np.nonzero(present)[0])
            text = F.ctc_loss(scores, torch.from_numpy(letters).to(scores.device), columns.tolist(), lengths.tolist())
            spacing = spacing_loss(scores, letters, lengths, columns)
        terms = {"text": text, "spacing": spacing} if self.even_spacing else {"text": text}
        return {name: self.reading_weight * term for name, term in terms.items()}

    def infer(self, network: Network, image: Tensor) -> Outputs:
        features, logits, geometry = network(image)
        return Outputs(torch.cat([logits.sigmoid(), geometry[0]]).cpu().numpy(), features)

    def ideal(self, targets: Targets) -> Outputs:
        return Outputs(torch.cat([targets.core[None], targets.geometry]).numpy(), None)

    def decode(self, outputs: Outputs, threshold: float) -> list[Detection]:
        return rbox.decode_boxes(outputs.maps, threshold, self.nms, self.nms_threshold)[:MAX_WORDS_READ]

    def read(self, network: Network, outputs: Outputs, detections: list[Detection]) -> list[Detection]:
        if network.recogniser is None:
            return detections
        texts = []
        for start in range(0, len(detections), WORDS_PER_PASS):
            part = detections[start : start + WORDS_PER_PASS]
            boxes = np.array([min_area_rectangle(detection.polygon) for detection in part]) / rbox.STRIDE
            scores, columns = network.recogniser(outputs.features, boxes, np.zeros(len(boxes), int))
            best = scores.argmax(dim=2).T.cpu().numpy()
            texts += [greedy_text(labels[:count]) for labels, count in zip(best, columns, strict=True)]
        if self.lexicon:
            texts = [nearest_word(text, read_lexicon(self.lexicon)) for text in texts]
        return [replace(detection, text=text) for detection, text in zip(detections, texts, strict=True)]


PAPER = FOTS
