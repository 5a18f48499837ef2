"""`curvebench data`."""

from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from curvebench.common.annotations import Scene
from curvebench.common.geometry import is_simple, repair
from curvebench.common.images import image_size
from curvebench.datasets.opening import Dataset
from curvebench.datasets.splits import COPY_MARKS
from curvebench.suite.drawing import overlay, save_picture
from curvebench.suite.folders import data_root, home
from curvebench.suite.text import aligned

COUNTS = ("images", "without text", "words", "ignored", "repaired", "without area", "past the border")
SHOWN_SIDE = 1024


def main(arguments: Namespace) -> None:
    dataset = Dataset(arguments.name, data_root(), home(), arguments.path, arguments.labels)
    if arguments.action == "show":
        folder = arguments.out or home() / "pictures" / dataset.name
        scenes = dataset.split("train").scenes[: max(arguments.count, 0)]
        for scene in scenes:
            save_picture(overlay(scene, long_side=SHOWN_SIDE), folder / f"{scene.name}.png")
        print(f"Drew {len(scenes)} training images in {folder}. Words are green, and ignored regions grey.")
        return
    rows = [["split", *(COUNTS if arguments.action == "check" else COUNTS[:1]), "labels", "fingerprint", "copy"]]
    for name in dataset.split_names:
        split = dataset.split(name)
        counts = count(split.scenes) if arguments.action == "check" else [len(split.scenes)]
        rows.append(
            [name, *map(str, counts), split.form, split.fingerprint, COPY_MARKS.get(split.standing, split.standing)]
        )
    print(aligned(rows))


def count(scenes: Sequence[Scene]) -> list[int]:
    """In the order of `COUNTS`. The last three are about words that are not ignored."""
    totals = np.zeros(len(COUNTS), int)
    for scene in scenes:
        polygons = [word.polygon for word in scene.words if not word.ignored]
        broken = [polygon for polygon in polygons if not is_simple(polygon)]
        flat = sum(repair(polygon) is None for polygon in broken)
        limits = image_size(scene.path, scene.as_viewed)[::-1]
        outside = sum(bool((polygon < 0).any() or (polygon > limits).any()) for polygon in polygons)
        totals += (1, not polygons, len(polygons), len(scene.words) - len(polygons), len(broken) - flat, flat, outside)
    return totals.tolist()
