"""What is known or predicted about an image."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Polygon = NDArray[np.float64]
"""`(vertices, 2)`, not closed, in either winding."""
Size = tuple[int, int]


@dataclass(frozen=True, slots=True, eq=False)
class Word:
    """One labelled region: a word, or a line on datasets that label lines."""

    polygon: Polygon
    text: str | None = None
    ignored: bool = False
    characters: Array | None = None
    """`(characters, 4, 2)` quadrilaterals in reading order, where the dataset has them."""
    angle: float | None = None
    """The rotation that the label states, if it was given as a turned box. Only `td500` scoring reads it."""
    confidence: float = 1.0
    """Below 1 for a pseudo-label that its maker doubts."""


@dataclass(frozen=True, slots=True, eq=False)
class Thing:
    """An object that text may sit on."""

    polygon: Polygon
    category: str


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    """One predicted region."""

    polygon: Polygon
    score: float | None = None
    text: str | None = None
    angle: float | None = None
    """As `Word.angle`."""


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    """An image file with its labels."""

    name: str
    path: Path
    words: tuple[Word, ...]
    things: tuple[Thing, ...] = ()
    as_viewed: bool = False
    """Whether the labels refer to the image after its EXIF rotation. Benchmarks label the stored pixels."""
    long_side: int | None = None
    """Of an image that a run borrows from another dataset: that dataset's test size, which its crops follow."""
