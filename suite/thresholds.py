"""Picking decoding thresholds on held-out images, from a grid of the same size for every method."""

from collections.abc import Sequence
from typing import NamedTuple

from tqdm import tqdm

from curvebench.common.annotations import Detection, Scene
from curvebench.common.geometry import bounds, corners
from curvebench.common.images import read_image
from curvebench.common.inference import Detector
from curvebench.protocols import Evaluator

MIN_SCORES = (0, 0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.84, 0.87, 0.9, 0.92, 0.94, 0.96, 0.98)


class Choice(NamedTuple):
    decoding: float
    min_score: float
    f: float
    predictions: list[list[Detection]]


def detect_all(detector: Detector, scenes: Sequence[Scene], thresholds: Sequence[float]) -> list[list[list[Detection]]]:
    """Detections by threshold and then by image. Each image's network outputs serve every threshold."""
    progress = tqdm(scenes, "Detecting", leave=False, disable=None, unit="image")
    found = [detector(read_image(scene.path, scene.as_viewed), thresholds) for scene in progress]
    return [[image[k] for image in found] for k in range(len(thresholds))]


def above(predictions: Sequence[Sequence[Detection]], min_score: float) -> list[list[Detection]]:
    return [[found for found in image if (found.score or 0.0) >= min_score] for image in predictions]


def pick(
    detector: Detector, scenes: Sequence[Scene], protocol: str, thresholds: Sequence[float], boxed: bool = False
) -> Choice:
    """The best F under the protocol; on a tie, the lowest thresholds. `boxed` scores each detection's upright box."""
    truth = [scene.words for scene in scenes]

    def choice(threshold: float, min_score: float, found: list[list[Detection]]) -> Choice:
        kept = above(found, min_score)
        scored = [[Detection(corners(bounds(d.polygon)), d.score) for d in image] for image in kept] if boxed else kept
        return Choice(threshold, min_score, Evaluator(truth, scored).score(protocol).f, kept)

    decoded = zip(thresholds, detect_all(detector, scenes, thresholds), strict=True)
    return max((choice(t, score, found) for t, found in decoded for score in MIN_SCORES), key=lambda made: made.f)
