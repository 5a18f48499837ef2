"""A run's predictions: saved as `evaluate` reads them, and scored from that file."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from curvebench.common.annotations import Array, Detection, Scene
from curvebench.common.files import replacing
from curvebench.common.geometry import repair, thickness
from curvebench.common.images import image_size
from curvebench.datasets.formats.lines import format_detections
from curvebench.datasets.formats.read import read_predictions
from curvebench.protocols import Evaluator, Score
from curvebench.suite.record import Measures, Scoring

IOU_THRESHOLDS = np.arange(30, 100, 5) / 100
SLICES = ("curved", "straight", "crowded", "small", "large")
CURVED_BELOW = 0.85  # a word's area over its convex hull's
CROWDED_WITHIN = 0.25  # the gap to the nearest word, in the word's heights
SMALL_BELOW, LARGE_ABOVE = 0.025, 0.075  # a word's height over the image's long side


def save_predictions(path: Path, scenes: Sequence[Scene], predictions: Sequence[Sequence[Detection]]) -> None:
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for scene, detections in zip(scenes, predictions, strict=True):
            archive.writestr(zipfile.ZipInfo(f"{scene.name}.txt"), format_detections(detections), zipfile.ZIP_DEFLATED)


def load_predictions(path: Path, scenes: Sequence[Scene]) -> list[tuple[Detection, ...]]:
    return read_predictions(path, [scene.name for scene in scenes], protocol="iou").detections


def score_predictions(path: Path, scenes: Sequence[Scene]) -> Scoring:
    evaluator = Evaluator([scene.words for scene in scenes], load_predictions(path, scenes))
    scores = {name: evaluator.score(name) for name in evaluator.applicable()}
    return Scoring(
        scores={name: Measures(**score.summary()) for name, score in scores.items()},
        f_by_iou={f"{threshold:.2f}": evaluator.at_iou(threshold).f for threshold in IOU_THRESHOLDS},
        slices=recall_by_slice(scenes, scores["iou"]),
        images=[scene.name for scene in scenes],
        tallies={name: [_compact(column) for column in score.tallies.T] for name, score in scores.items()},
    )


def _compact(values: Array) -> list[int | float]:
    return [int(value) if value.is_integer() else round(value, 6) for value in values.tolist()]


def word_kinds(scene: Scene) -> Array:
    """`(words, len(SLICES))` boolean. Ignored words and those without area are of no kind."""
    kinds = np.zeros((len(scene.words), len(SLICES)), bool)
    outlines = {i: repair(word.polygon) for i, word in enumerate(scene.words) if not word.ignored}
    counted = {i: outline for i, outline in outlines.items() if outline is not None}
    if counted:
        shapes = np.array([shapely.polygons(outline) for outline in counted.values()])
        heights = np.array([thickness(outline) for outline in counted.values()])
        curved = shapely.area(shapes) < CURVED_BELOW * shapely.area(shapely.convex_hull(shapes))
        near, _ = shapely.STRtree(shapes).query(shapes, "dwithin", CROWDED_WITHIN * heights)
        relative = heights / max(image_size(scene.path))
        columns = [curved, ~curved, np.bincount(near) > 1, relative < SMALL_BELOW, relative > LARGE_ABOVE]
        kinds[list(counted)] = np.stack(columns, axis=1)
    return kinds


def recall_by_slice(scenes: Sequence[Scene], score: Score) -> dict[str, tuple[int, int]]:
    kinds = np.concatenate([word_kinds(scene) for scene in scenes])
    starts = np.cumsum([0, *(len(scene.words) for scene in scenes)])
    matched = kinds[starts[score.matches[:, 0]] + score.matches[:, 1]]
    return {name: (int(matched[:, k].sum()), int(kinds[:, k].sum())) for k, name in enumerate(SLICES)}
