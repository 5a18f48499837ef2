"""ICDAR 2013's character boxes, which come apart from its word labels, in the files of its segmentation task."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from curvebench.common.annotations import Array, Scene
from curvebench.common.errors import UserError
from curvebench.datasets.catalog import ICDAR2013_CHARACTERS
from curvebench.datasets.formats.files import File, image_key, read_files
from curvebench.datasets.formats.shapes import box
from curvebench.datasets.named import locate

ROW = re.compile(r"(?:\d+[\s,]+){5}" + r"[\s,]+".join([r"(\d{1,6})"] * 4) + r"(?:[\s,].*)?")
"""A colour, a centre, the box, and the character."""


def read_character_boxes(file: File) -> Array:
    """`(characters, 4, 2)`. Rows that start with # are "don't care", and are left out."""
    boxes = []
    for number, line in enumerate(map(str.strip, file.lines()), 1):
        if line and not line.startswith("#"):
            if not (row := ROW.fullmatch(line)):
                raise UserError(f"{file.where}, line {number}: expected R G B, a centre, a box and a character.")
            boxes.append(box(*map(float, row.groups())))
    return np.reshape(boxes, (-1, 4, 2))


def with_icdar2013_characters(scenes: Sequence[Scene], root: Path) -> list[Scene]:
    """Each word gets the characters whose centres lie in its box."""
    folder = locate(ICDAR2013_CHARACTERS, root / "icdar2013")
    files = {image_key(file.name.lower().removesuffix("_gt.txt")): file for file in read_files(folder, ("_gt.txt",))}
    labelled = []
    for scene in scenes:
        if (file := files.get(image_key(scene.name))) is None:
            raise UserError(f"{folder} has no {scene.name}_GT.txt, with the characters of {scene.path.name}.")
        boxes = read_character_boxes(file)
        centers, words = boxes.mean(axis=1), []
        for word in scene.words:
            inside = ((centers >= word.polygon.min(axis=0)) & (centers <= word.polygon.max(axis=0))).all(axis=1)
            words.append(replace(word, characters=boxes[inside]))
        labelled.append(replace(scene, words=tuple(words)))
    return labelled
