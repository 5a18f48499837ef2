"""CENet (Liu et al., ACCV 2018): link characters whose embeddings are close. See README.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import box_iou

from curvebench.common.annotations import Array, Word
from curvebench.common.characters.detector import STRIDE, CharacterDetector, Characters, Targets, even_cut
from curvebench.common.characters.grouping import connected, gaps, local_pairs
from curvebench.common.characters.learner import CharacterLearner
from curvebench.common.geometry import bounds, corners, repair
from curvebench.common.losses import masked_mean
from curvebench.common.necks import MapHead, conv_block, projection
from curvebench.common.supervision import Shown

HINGE = 3.0  # the logit that the hinge loss asks for, so that a sigmoid gives usable scores (ours)
SLACK, MARGIN = 0.6, 1.0
MIN_SCORE = 0.5  # of a character in a word (ours)
MATCH_SCORE, MATCH_IOU = 0.2, 0.5
GAP_PER_DISTANCE = 0.5  # under geometric links, the widest gap that a threshold stands for (ours)


class Heads(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.characters = MapHead(width, width, 5, STRIDE)
        self.residual = nn.Sequential(conv_block(width, width), projection(width, width, 3))
        self.embed = nn.Conv2d(width, width // 2, 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        embeddings = self.embed(features + self.residual(features)) / self.embed.out_channels**0.5
        return torch.cat([self.characters(features), embeddings.float()], dim=1)


def contrastive_loss(embeddings: Tensor, words: Tensor, pairs: Tensor) -> Tensor:
    """Neighbours in one word should lie within `SLACK`, and others beyond `MARGIN`. Both kinds count alike."""
    images = torch.arange(len(pairs), device=pairs.device)[:, None, None]
    one, other = embeddings.flatten(2).transpose(1, 2)[images, pairs].unbind(2)
    distance = ((one - other).square().sum(2) + 1e-8).sqrt()
    same, real = torch.eq(*words.flatten(1)[images, pairs].unbind(2)), pairs[..., 0] != pairs[..., 1]
    pull, push = (distance - SLACK).relu().square(), (MARGIN - distance).relu().square()
    return masked_mean(pull, real & same) + masked_mean(push, real & ~same)


def refined_cut(word: Word, found: Characters) -> Array:
    """The even cut, as upright boxes. One that a found character matches takes that one's place along the word."""
    coarse, likely = bounds(even_cut(word)), found.boxes[found.scores > MATCH_SCORE]
    if len(likely):
        best, match = (part.numpy() for part in box_iou(torch.from_numpy(coarse), torch.from_numpy(likely)).max(1))
        along = int(np.argmax(np.ptp(word.polygon, axis=0)))
        coarse[best > MATCH_IOU, along::2] = likely[match[best > MATCH_IOU], along::2]
    return corners(coarse)


@dataclass(frozen=True, kw_only=True)
class Embedder(CharacterDetector):
    """`decode`'s threshold is the distance between embeddings under which two neighbours are linked."""

    links: Literal["embedding", "geometry"]

    decoding_switches: ClassVar[tuple[str, ...]] = ("links",)

    def head(self, width: int) -> nn.Module:
        return Heads(width)

    def classification(self, logits: Tensor, core: Tensor) -> Tensor:
        return (1 - torch.where(core, logits, -logits) / HINGE).relu().square()

    def map_losses(self, maps: Tensor, targets: Targets) -> dict[str, Tensor]:
        embedding = contrastive_loss(maps[:, 5:], targets.words, targets.pairs)
        return super().map_losses(maps, targets) | {"embedding": embedding}

    def groups(self, characters: Characters, threshold: float) -> Iterable[Array]:
        likely = np.flatnonzero(characters.scores > MIN_SCORE)
        boxes, _, vectors = characters.take(likely)
        pairs = local_pairs(boxes)
        if self.links == "embedding":
            distances = np.linalg.norm(vectors[pairs[:, 0]] - vectors[pairs[:, 1]], axis=1)
        else:
            distances = gaps(boxes, pairs) / GAP_PER_DISTANCE
        return [likely[group] for group in connected(len(likely), pairs[distances < threshold])]


@dataclass(frozen=True, kw_only=True)
class CENet(Embedder, CharacterLearner):
    @property
    def uses(self) -> Shown:
        return "words"

    def trained(self) -> CharacterDetector:
        return self.as_a(Embedder)

    def guess(self, words: Sequence[Word], found: Characters) -> list[Word]:
        simple = [replace(word, polygon=outline) for word in words if (outline := repair(word.polygon)) is not None]
        return [word if word.ignored else replace(word, characters=refined_cut(word, found)) for word in simple]


PAPER = CENet
