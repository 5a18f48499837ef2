"""The procedure that the character methods share: learn from true characters, then from guessed ones too."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from torch import nn

from curvebench.common.annotations import Word
from curvebench.common.characters.detector import CharacterDetector, Characters
from curvebench.common.images import read_image
from curvebench.common.paper import Workshop
from curvebench.common.procedures import Rounds, half_and_half, round_share, with_progress
from curvebench.common.supervision import Shown, Supervision

FIRST_SHARE = 0.4  # of the crops, on true characters alone (ours)


@dataclass(frozen=True, kw_only=True)
class CharacterLearner(CharacterDetector):
    characters: Literal["synth", "synthtext", "icdar2013"]
    rounds: Rounds

    @property
    @abstractmethod
    def uses(self) -> Shown:
        """What this variant sees of the images without character labels."""

    @abstractmethod
    def guess(self, words: Sequence[Word], found: Characters) -> list[Word]:
        """An image's pseudo-labels, from the labels that it shows and the characters found, in its own pixels."""

    def trained(self) -> CharacterDetector:
        """The method that each stage trains. It has none of the procedure's switches, so variants share stages."""
        return self.as_a(CharacterDetector)

    def supervision(self, dataset: str) -> Supervision:
        return Supervision("characters", self.characters, "words", self.uses)

    def train(self, network: nn.Module, workshop: Workshop) -> None:
        """A variant that sees no other images goes through the same stages, on the true characters."""
        labelled, paper = workshop.data["characters"], self.trained()
        workshop.fit(paper, network, labelled, "characters", FIRST_SHARE)
        for number in range(1, self.rounds + 1):
            detector, guessed = workshop.detector(paper, network), []
            for scene in with_progress(workshop.data["target"]):
                image = read_image(scene.path, scene.as_viewed)
                with detector.showing(image) as (inputs, size):
                    found = paper.infer(network, inputs)
                found = found._replace(boxes=found.boxes * np.tile(np.divide(image.shape[:2], size)[::-1], 2))
                guessed.append(replace(scene, words=tuple(self.guess(scene.words, found))))
            workshop.audit(f"round{number}", guessed, characters=True)
            share = round_share(FIRST_SHARE, self.rounds)
            workshop.fit(paper, network, half_and_half(labelled, guessed), f"round{number}", share)
