"""Chen et al. (ICPR 2020): adapt to an unlabelled domain, on pseudo-labels that tracking has cleaned. See README.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import DirectoryPath, PositiveInt

from curvebench.common.annotations import Array, Detection, Scene, Word
from curvebench.common.images import read_image
from curvebench.common.inference import Detector
from curvebench.common.paper import Workshop
from curvebench.common.procedures import half_and_half, with_progress
from curvebench.common.supervision import Shown, Supervision
from curvebench.common.two_stage.heads import Network
from curvebench.common.two_stage.mask_rcnn import MaskRCNN
from curvebench.papers.self_training.mining import mined_words, template_tracker, trajectories
from curvebench.papers.self_training.videos import MIDDLE, generated_clip, real_clips, saved_frame, video_lengths

SOURCE_SHARE = 0.6  # of the crops, before adapting (ours)
MIN_SCORE = 0.6  # of a detection that is mined (ours)


@dataclass(frozen=True, kw_only=True)
class SelfTraining(MaskRCNN):
    source: str
    adaptation: Literal["none", "raw", "mined", "balanced"]
    clips: PositiveInt
    videos: DirectoryPath | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.videos:
            video_lengths(self.videos)  # a bad file should stop the run before it trains

    def supervision(self, dataset: str) -> Supervision:
        automatic = "synth" if dataset in ("synth", "totaltext") else "totaltext"
        used: Shown = "nothing" if self.adaptation == "none" or self.videos else "pixels"
        return Supervision("source", automatic if self.source == "auto" else self.source, "pixels", used)

    def train(self, network: Network, workshop: Workshop) -> None:
        paper, source, guessed = self.as_a(MaskRCNN), workshop.data["source"], []
        workshop.fit(paper, network, source, "source", SOURCE_SHARE)
        if self.adaptation != "none":
            detector = workshop.detector(paper, network)
            for scene, frames in with_progress(self._clips(workshop)):
                guessed.append(replace(scene, words=tuple(self.label(detector, frames))))
            workshop.audit("target", guessed)
            workshop.log("mined_images", len(guessed))
        workshop.fit(paper, network, half_and_half(source, guessed), "adapt", 1 - SOURCE_SHARE)

    def _clips(self, workshop: Workshop) -> Iterator[tuple[Scene, list[Array]]]:
        """Each with its middle frame as a scene. The stills and their motions are the same for every seed."""
        if self.videos:
            yield from ((saved_frame(c[MIDDLE], workshop.folder), c) for c in real_clips(self.videos, self.clips))
            return
        stills, random = workshop.data["target"], np.random.default_rng(0)
        for scene in (stills[k] for k in random.permutation(len(stills))[: self.clips]):
            yield scene, generated_clip(read_image(scene.path, scene.as_viewed), random)

    def label(self, detector: Detector, frames: Sequence[Array]) -> list[Word]:
        """The middle frame's pseudo-labels. Their confidences make the balance loss."""

        def detect(frame: Array) -> list[Detection]:
            return [word for word in detector(frame, self.thresholds[2:3])[0] if (word.score or 0) >= MIN_SCORE]

        if self.adaptation == "raw":
            return [Word(word.polygon) for word in detect(frames[MIDDLE])]
        words = mined_words(trajectories([detect(frame) for frame in frames], template_tracker(frames)), MIDDLE)
        return words if self.adaptation == "balanced" else [Word(word.polygon) for word in words]


PAPER = SelfTraining
