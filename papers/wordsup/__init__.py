"""WordSup (Hu et al., ICCV 2017): guess each word's characters, and trust a guess as far as it fits. See README.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import shapely
from pydantic import Field
from scipy.sparse.csgraph import minimum_spanning_tree

from curvebench.common.annotations import Array, Polygon, Word
from curvebench.common.characters.detector import Characters
from curvebench.common.characters.grouping import centers_and_sizes
from curvebench.common.characters.learner import CharacterLearner
from curvebench.common.geometry import area, corners, min_area_rectangle, repair
from curvebench.common.supervision import Shown

MIN_SCORE = 0.2  # of a candidate (ours)
MAX_CANDIDATES = 48  # in a word; the best stay, since the search is cubic


def mask_score(boxes: Array, word: Polygon, coverage_weight: float) -> float:
    """Coverage, as the ratio of two enclosing rectangles, and straightness, which is 1 for a lone character."""
    coverage = min(area(min_area_rectangle(corners(boxes).reshape(-1, 2))) / area(min_area_rectangle(word)), 1)
    spread = centers_and_sizes(boxes)[0] - centers_and_sizes(boxes)[0].mean(axis=0)
    small, large = np.linalg.eigvalsh(spread.T @ spread)
    return float(coverage_weight * coverage + (1 - coverage_weight) * (1 - small / large if large > 0 else 1))


def best_mask(found: Characters, word: Polygon, coverage_weight: float) -> tuple[Array, float]:
    """Cut the maximum spanning tree's edges greedily, keeping the better part, until the score stops rising."""
    centers = centers_and_sizes(found.boxes)[0]
    distances = np.linalg.norm(centers[:, None] - centers, axis=2)
    mean = max(distances.sum() / max(distances.size - len(distances), 1), 1e-9)
    weights = np.exp(-distances / mean) * (found.scores[:, None] + found.scores)
    edges = np.transpose(minimum_spanning_tree(np.triu(3 - weights, 1)).nonzero()).tolist()
    kept = list(range(len(centers)))
    score = mask_score(found.boxes, word, coverage_weight)
    while edges:
        parts = [_side(start, [other for other in edges if other != edge]) for edge in edges for start in edge]
        scores = [mask_score(found.boxes[part], word, coverage_weight) for part in parts]
        if max(scores) <= score + 1e-9:
            break
        score, kept = max(scores), parts[int(np.argmax(scores))]
        edges = [edge for edge in edges if edge[0] in kept and edge[1] in kept]
    return found.boxes[kept], score


def _side(start: int, edges: list[list[int]]) -> list[int]:
    """The part of a forest that holds `start`."""
    reached = [start]
    for node in reached:
        reached += [a + b - node for a, b in edges if node in (a, b) and a + b - node not in reached]
    return sorted(reached)


@dataclass(frozen=True, kw_only=True)
class WordSup(CharacterLearner):
    word_labels: bool
    coverage_weight: Annotated[float, Field(ge=0, le=1)]

    @property
    def uses(self) -> Shown:
        return "words" if self.word_labels else "nothing"

    def guess(self, words: Sequence[Word], found: Characters) -> list[Word]:
        found, guessed = found.take(found.scores > MIN_SCORE), []
        for word in words:
            if (outline := repair(word.polygon)) is None:
                continue
            inside = shapely.contains_xy(shapely.polygons(outline), centers_and_sizes(found.boxes)[0])
            if word.ignored or not inside.any():
                guessed.append(replace(word, characters=np.zeros((0, 4, 2))))
                continue
            candidates = found.take(np.flatnonzero(inside)[:MAX_CANDIDATES])
            boxes, score = best_mask(candidates, outline, self.coverage_weight)
            guessed.append(replace(word, characters=corners(boxes), confidence=score))
        return guessed


PAPER = WordSup
