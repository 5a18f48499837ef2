"""Which crop sample i of a run is, and what its labels are. No pixels are touched here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
import shapely
from pydantic import Field, PositiveFloat

from curvebench.common.annotations import Array, Scene, Size, Thing, Word
from curvebench.common.geometry import repair, thickness, transform
from curvebench.common.images import image_size
from curvebench.common.paper import Labels

MIN_VISIBLE = 0.25  # a cut word with less of its area in the crop is ignored (ours)
WHOLE = 0.98  # with less than this it loses its transcript (ours)
MIN_THICKNESS = 3.0  # pixels of the network's input; a thinner word is ignored (ours)
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Augmentation:
    crop: Annotated[int, Field(ge=64, multiple_of=32)]
    """Side of the square crop in pixels."""
    scale: tuple[PositiveFloat, PositiveFloat]
    """Range of the image's size relative to its size at test, drawn log-uniformly."""
    aspect: Annotated[float, Field(ge=1)]
    """Largest stretch of one axis against the other."""
    degrees: Annotated[float, Field(ge=0, le=180)]
    near_text: Annotated[float, Field(ge=0, le=1)]
    """Share of crops that are placed on a word."""
    color: Annotated[float, Field(ge=0, le=1)]
    """Largest relative change of brightness, contrast and saturation."""

    def zoom(self, extent: Array, long_side: int) -> float:
        """The zoom that a `scale` of 1 stands for, on an image of this width and height."""
        return long_side / extent.max()

    def turn(self, random: np.random.Generator) -> float:
        return math.radians(random.uniform(-self.degrees, self.degrees))


@dataclass(frozen=True)
class PaperAugmentation(Augmentation):
    """What the papers' own recipes need besides."""

    scale_of: Literal["image", "long_side", "short_side"]
    """`scale` is relative to the stored image, or it is the length of one side in pixels."""
    quarter_turns: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Share of crops that are also turned by 90 degrees, either way."""

    def zoom(self, extent: Array, long_side: int) -> float:
        return 1 / {"image": 1, "long_side": extent.max(), "short_side": extent.min()}[self.scale_of]

    def turn(self, random: np.random.Generator) -> float:
        return super().turn(random) + (random.random() < self.quarter_turns) * random.choice([-1, 1]) * math.pi / 2


class Crop(NamedTuple):
    scene: int
    matrix: Array
    """`(2, 3)`, from the image's pixels to the crop's."""
    color: Array
    """`(3, 4)` affine map of RGB values in [0, 255]."""


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> Array:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


def draw_crop(scenes: Sequence[Scene], augmentation: Augmentation, long_side: int, seed: int, index: int) -> Crop:
    """Sample `index` of a run. Every image is visited once per epoch, and no crop is mirrored."""
    epoch, position = divmod(index, len(scenes))
    number = int(_order(seed, epoch, len(scenes))[position])
    scene = scenes[number]
    random = np.random.default_rng([seed, 1, index])
    extent = np.array(image_size(scene.path, scene.as_viewed)[::-1], float)

    zoom = augmentation.zoom(extent, scene.long_side or long_side)
    zoom *= math.exp(random.uniform(*np.log(sorted(augmentation.scale))))
    scales = zoom * augmentation.aspect ** (random.uniform(-0.5, 0.5) * np.array([1, -1]))
    angle = augmentation.turn(random)
    reach = augmentation.crop / 2 / scales
    words = [word for word in scene.words if not word.ignored]
    if words and random.random() < augmentation.near_text:
        center = words[random.integers(len(words))].polygon.mean(axis=0) + random.uniform(-0.7, 0.7, 2) * reach
    else:
        center = random.uniform(0, extent)
    center = np.clip(center, np.minimum(reach, extent - reach), np.maximum(reach, extent - reach))
    linear = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) * scales
    matrix = np.column_stack([linear, augmentation.crop / 2 - linear @ center])

    brightness, contrast, saturation = 1 + random.uniform(-augmentation.color, augmentation.color, 3)
    mixing = brightness * contrast * (saturation * np.eye(3) + (1 - saturation) * LUMA)
    return Crop(number, matrix, np.column_stack([mixing, np.full(3, brightness * (1 - contrast) * 128)]))


def labels_under(scene: Scene, matrix: Array, size: Size) -> Labels:
    """A scene's labels after an affine map onto an input of `size`.

    Outlines are repaired, and those without area dropped. A word that the border cuts keeps its whole polygon, so its
    targets are those of the uncut image, but loses its transcript; with under a quarter visible it is ignored.
    """
    words = []
    for word in scene.words:
        moved = transform(word.polygon, matrix)
        low, high = moved.min(axis=0), moved.max(axis=0)
        if (high <= 0).any() or (low >= size[::-1]).any() or (polygon := repair(moved)) is None:
            continue
        visible = 1.0
        if (low < 0).any() or (high > size[::-1]).any():
            shape = shapely.polygons(polygon)
            visible = shape.intersection(shapely.box(0, 0, size[1], size[0])).area / shape.area
        words.append(
            Word(
                polygon,
                word.text if visible >= WHOLE else None,
                word.ignored or visible < MIN_VISIBLE or thickness(polygon) < MIN_THICKNESS,
                None if word.characters is None else transform(word.characters, matrix),
                confidence=word.confidence,
            )
        )
    things: list[Thing] = [replace(thing, polygon=transform(thing.polygon, matrix)) for thing in scene.things]
    return Labels(size, words, things)
