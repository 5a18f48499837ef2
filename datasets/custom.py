"""A user's own images and labels."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from curvebench.common.annotations import Scene
from curvebench.common.errors import UserError
from curvebench.common.files import replacing
from curvebench.common.geometry import thickness
from curvebench.common.images import image_size
from curvebench.datasets.formats.files import read_files
from curvebench.datasets.formats.read import read_labels
from curvebench.datasets.formats.structured import read_json
from curvebench.datasets.splits import Split, pair_with_images, set_aside, split_named, with_distinct_names

TEST_SHARE = 0.2
TEXT_HEIGHT = 24  # pixels that the median word should have at test, about what it has in ICDAR 2015
LONG_SIDES = (320, 1920)
SIZE_SAMPLE = 500


def custom_splits(folder: Path, labels: Path | None, saved_splits: Path) -> dict[str, Split]:
    """The labels lie among the images unless `labels` names a file, a folder or a zip.

    Label paths with the word `test` in them, or failing that `val`, make the test split.
    """
    if not folder.is_dir():
        raise UserError(f"dataset.path must be a folder of images, and {folder} is not one.")
    entries, form = read_labels(labels or folder, protocol="iou")
    named = [split_named(entry.subset or entry.source or entry.image) for entry in entries]
    test_word = next((word for word in ("test", "val") if 0 < named.count(word) < len(named)), None)
    scenes = pair_with_images(entries, folder)
    tested = {scene.name for scene, word in zip(scenes, named, strict=True) if word == test_word}
    scenes.sort(key=lambda scene: scene.name)
    if test_word is None:
        identity = hashlib.sha256(repr((folder.resolve(), labels and labels.resolve())).encode()).hexdigest()[:8]
        tested = _seeded_test_names(scenes, saved_splits / f"{folder.resolve().name}-{identity}.json")
    parts = {split: [s for s in scenes if (s.name in tested) == (split == "test")] for split in ("train", "test")}
    return {split: Split(with_distinct_names(part, folder), form, "custom") for split, part in parts.items()}


def object_scenes(folder: Path, labels: Path) -> list[Scene]:
    """Images whose objects, and perhaps words, are labelled in COCO's form."""
    entries = [entry for file in read_files(labels, (".json",)) for entry in read_json(file, objects=True)[0]]
    if not any(entry.things for entry in entries):
        raise UserError(f"{labels} labels no objects. It must be a COCO file with categories other than text.")
    return pair_with_images(entries, folder)


def _seeded_test_names(scenes: Sequence[Scene], saved: Path) -> set[str]:
    """Drawn once and saved, so that images added later go to training and no test image ever does."""
    if len(scenes) < 3:
        raise UserError(f"{len(scenes)} labelled images are too few: one each is needed to train, hold out and test.")
    if not saved.exists():
        _, test = set_aside(scenes, max(round(TEST_SHARE * len(scenes)), 1), "test")
        with replacing(saved) as scratch:
            scratch.write_text(json.dumps({"test": sorted(scene.name for scene in test)}, indent=1))
    names = set(json.loads(saved.read_text())["test"])
    if names.isdisjoint(scene.name for scene in scenes):
        raise UserError(f"None of the test images listed in {saved} is left. Delete that file to draw new ones.")
    return names


def fitting_long_side(scenes: Sequence[Scene]) -> int:
    """The test size, a multiple of 32, at which the median word is `TEXT_HEIGHT` pixels high."""
    with_text = [scene for scene in scenes if not all(word.ignored for word in scene.words)]
    heights = []
    for scene in with_text[:: max(len(with_text) // SIZE_SAMPLE, 1)]:
        side = max(image_size(scene.path))
        heights += [thickness(word.polygon) / side for word in scene.words if not word.ignored]
    return int(np.clip(round(TEXT_HEIGHT / max(np.median(heights), 1e-6) / 32) * 32, *LONG_SIDES))
