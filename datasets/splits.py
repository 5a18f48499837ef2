"""A split of a dataset: its scenes, paired from labels and image files, and the identity of this copy."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from curvebench.common.annotations import Scene
from curvebench.common.errors import UserError
from curvebench.datasets.formats.files import IMAGE_SUFFIXES, Entry, image_key, list_folder

HELD_OUT_SHARE = 0.1
MAX_HELD_OUT = 1000  # images; more would only slow the choice of thresholds
SPLIT_WORDS = {
    "train": ("train", "training"),
    "test": ("test", "testing"),
    "val": ("val", "valid", "validation", "eval"),
}

Standing = Literal["official", "unverified", "incomplete", "generated", "custom"]
COPY_MARKS = {"incomplete": "incomplete copy, not the official one", "unverified": "not verified as the official copy"}
"""What stands beside every score on such a copy, the worst first."""


@dataclass(frozen=True)
class Split:
    scenes: Sequence[Scene]
    form: str
    standing: Standing

    def __post_init__(self) -> None:
        if all(not scene.things and all(word.ignored for word in scene.words) for scene in self.scenes):
            where = f" beside {self.scenes[0].path}" if self.scenes else ""
            raise UserError(f"The {len(self.scenes)} images{where} have no text but ignored text. Check the labels.")

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.scenes)


def fingerprint(scenes: Iterable[Scene]) -> str:
    """A digest of the images' bytes and of the labels as read, so that line endings and paths do not matter."""
    digest = hashlib.sha256()
    for scene in scenes:
        digest.update(scene.path.read_bytes())
        digest.update(repr((scene.name, scene.as_viewed, [(word.text, word.ignored) for word in scene.words])).encode())
        digest.update(repr([thing.category for thing in scene.things]).encode())
        outlines = [word.polygon for word in scene.words] + [thing.polygon for thing in scene.things]
        for array in outlines + [word.characters for word in scene.words if word.characters is not None]:
            digest.update(array.round(3).tobytes())
    return digest.hexdigest()[:16]


def set_aside(scenes: Sequence[Scene], count: int, purpose: str) -> tuple[list[Scene], list[Scene]]:
    """The rest, and `count` scenes chosen by a hash of their names: the same on every machine and for every seed."""
    ranked = sorted(scenes, key=lambda scene: hashlib.sha256(f"{purpose}{scene.name}".encode()).digest())
    chosen = {scene.name for scene in ranked[:count]}
    return [scene for scene in scenes if scene.name not in chosen], ranked[:count]


def hold_out(scenes: Sequence[Scene]) -> tuple[list[Scene], list[Scene]]:
    if len(scenes) < 2:
        raise UserError("Training needs at least two labelled images, because some are held out to pick thresholds.")
    return set_aside(scenes, min(max(round(HELD_OUT_SHARE * len(scenes)), 1), MAX_HELD_OUT), "")


def without_copies(scenes: Sequence[Scene], others: Sequence[Scene]) -> list[Scene]:
    """The scenes whose image file is, byte for byte, none of the others'."""
    known = {hashlib.sha256(scene.path.read_bytes()).digest() for scene in others}
    return [scene for scene in scenes if hashlib.sha256(scene.path.read_bytes()).digest() not in known]


def pair_with_images(entries: Sequence[Entry], folder: Path) -> list[Scene]:
    """Find each entry's image below `folder`. The scenes keep the entries' order.

    Where labels are one file per image, an image without a file is an error.
    """
    images = list_folder(folder, IMAGE_SUFFIXES)
    candidates = defaultdict(list)
    for image in images:
        candidates[image_key(image)].append(image)
    paired: dict[str, Entry] = {}
    for entry in entries:
        image = _closest(entry, candidates[image_key(entry.image)], folder)
        if image in paired:
            raise UserError(f"{folder / image} is labelled twice: by {_origin(paired[image])} and by {_origin(entry)}.")
        paired[image] = entry
    if not any(entry.source for entry in entries) and (unlabelled := sorted(set(images) - paired.keys())):
        raise UserError(
            f"{folder / unlabelled[0]} has no label file ({len(unlabelled)} images have none). "
            "An image without text needs an empty one."
        )
    scenes = [Scene("", folder / image, entry.words, entry.things, entry.as_viewed) for image, entry in paired.items()]
    return with_distinct_names(scenes, folder)


def with_distinct_names(scenes: Sequence[Scene], folder: Path) -> list[Scene]:
    """Name each scene by its file's stem. Those that `image_key` would confuse are named by their whole path."""
    repeats = Counter(image_key(scene.path.name) for scene in scenes)

    def name(path: Path) -> str:
        whole = re.sub(r"[/.]", "-", path.relative_to(folder).as_posix())
        return path.stem if repeats[image_key(path.name)] == 1 else whole

    return [replace(scene, name=name(scene.path)) for scene in scenes]


def split_named(path: str) -> str | None:
    """The first of `train`, `test` and `val` that a path mentions as a word, in any usual spelling."""
    words = re.split(r"[^a-z]+", path.lower())
    return next((split for word in words for split, spellings in SPLIT_WORDS.items() if word in spellings), None)


def _origin(entry: Entry) -> str:
    return entry.source or entry.image


def _closest(entry: Entry, images: Sequence[str], folder: Path) -> str:
    """Among images of one name, the one whose path has the most parts in common with the label's, or its split."""
    if not images:
        raise UserError(f"{_origin(entry)} labels '{image_key(entry.image)}', but there is no such image in {folder}.")
    if len(images) == 1:
        return images[0]
    label = f"{entry.source}/{entry.image}".replace("\\", "/").lower()

    def likeness(image: str) -> tuple[int, bool, int]:
        parts = image.lower().split("/")
        return len(set(label.split("/")) & set(parts)), split_named(image) == split_named(label), -len(parts)

    (best, image), (second, other), *_ = sorted(((likeness(image), image) for image in images), reverse=True)
    if best == second:
        raise UserError(f"{_origin(entry)} fits both {folder / image} and {folder / other}. Rename one of them.")
    return image
