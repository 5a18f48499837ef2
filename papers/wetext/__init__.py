"""WeText (Tian et al., ICCV 2017): a light model mines more characters, and is trained again. See README.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from curvebench.common.annotations import Array, Word
from curvebench.common.characters.detector import Characters
from curvebench.common.characters.learner import CharacterLearner
from curvebench.common.geometry import bounds, corners
from curvebench.common.supervision import Shown

SEMI_SCORE, WEAK_SCORE = 0.5, 0.2
INSIDE = 0.8
USES: dict[str, Shown] = {"none": "nothing", "semi": "pixels", "weak": "boxes"}


def inside(characters: Array, box: Array) -> Array:
    """Whether the box covers more than 0.8 of each character's width, and of its height."""
    shared = np.minimum(characters[:, 2:], box[2:]) - np.maximum(characters[:, :2], box[:2])
    return (shared > INSIDE * (characters[:, 2:] - characters[:, :2])).all(axis=1)


@dataclass(frozen=True, kw_only=True)
class WeText(CharacterLearner):
    mining: Literal["none", "semi", "weak"]

    max_degrees = 45

    @property
    def uses(self) -> Shown:
        return USES[self.mining]

    def guess(self, words: Sequence[Word], found: Characters) -> list[Word]:
        if self.mining == "semi":
            return [Word(box, characters=box[None]) for box in corners(found.boxes[found.scores > SEMI_SCORE])]
        free, guessed = found.boxes[found.scores > WEAK_SCORE], []
        for word in words:
            taken = inside(free, bounds(word.polygon)) & (not word.ignored)
            guessed.append(replace(word, characters=corners(free[taken])))
            free = free[~taken]
        return guessed


PAPER = WeText
