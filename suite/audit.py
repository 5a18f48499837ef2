"""How good a round's pseudo-labels are. These figures go into the record, and never back to the method."""

from collections.abc import Sequence

import numpy as np
import shapely

from curvebench.common.annotations import Array, Detection, Scene, Word
from curvebench.common.geometry import bounds, corners, repair
from curvebench.protocols import Evaluator


def audit(guessed: Sequence[Scene], hidden: Sequence[Scene], characters: bool) -> dict[str, float]:
    """At IoU 0.5, characters as upright boxes. Images without hidden labels, such as a video's frames, are left out."""
    known = {scene.path: scene for scene in hidden}
    pairs = [(known[scene.path], scene) for scene in guessed if scene.path in known]
    if not pairs:
        return {}
    truth: list[Sequence[Word]] = [true.words for true, _ in pairs]
    if not characters:
        found = [[Detection(word.polygon) for word in scene.words if not word.ignored] for _, scene in pairs]
    elif all(word.characters is not None for words in truth for word in words):
        truth = [
            [Word(box, None, w.ignored) for w in words for box in corners(bounds(_characters([w])))] for words in truth
        ]
        found = [list(map(Detection, _characters(scene.words))) for _, scene in pairs]
    else:
        return _by_transcripts(truth, [_characters(scene.words) for _, scene in pairs])
    score = Evaluator(truth, found).at_iou(0.5)
    return {"precision": score.precision, "recall": score.recall}


def _characters(words: Sequence[Word]) -> Array:
    return np.concatenate([np.zeros((0, 4, 2)), *(word.characters for word in words if word.characters is not None)])


def _by_transcripts(truth: Sequence[Sequence[Word]], guesses: Sequence[Array]) -> dict[str, float]:
    """Without true characters: a word accounts for as many guesses inside it as it has letters. An upper bound."""
    accounted = letters = counted = 0
    for words, boxes in zip(truth, guesses, strict=True):
        free = np.ones(len(boxes), bool)
        counted += len(boxes)
        for word in words:
            if (outline := repair(word.polygon)) is not None:
                inside = free & shapely.contains_xy(shapely.polygons(outline), *boxes.mean(axis=1).T)
                free &= ~inside
                length = 0 if word.ignored else len((word.text or "").replace(" ", ""))
                accounted, letters = accounted + min(length, int(inside.sum())), letters + length
                counted -= 0 if length else int(inside.sum())
    if not letters:
        return {}
    return {"precision_by_count": accounted / max(counted, 1), "recall_by_count": accounted / letters}
