"""All of a dataset's true or predicted regions as flat arrays, and the shapes that the official scripts see in them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import shapely

from curvebench.common.annotations import Array, Detection, Word
from curvebench.common.errors import UserError
from curvebench.common.limits import MAX_COORDINATE, MAX_REGIONS_PER_IMAGE, MAX_VERTICES

Geometry = Literal["even-odd", "buffer", "skip", "pixel-boxes", "upright"]
"""The first three differ only on self-crossing outlines: GPC's interior, Shapely's `buffer(0)`, or no shape at all.
`pixel-boxes` are ICDAR 2013's inclusive bounding boxes; `upright` are MSRA-TD500's rectangles before their turn."""


class Shapes(NamedTuple):
    shapes: Array
    """Shapely geometries, and None where there is nothing to intersect."""
    areas: Array


class Regions:
    """The regions of all images, in image order and then file order."""

    def __init__(self, images: Sequence[Sequence[Word] | Sequence[Detection]]) -> None:
        self.items: list = [item for image in images for item in image]
        counts = np.array([len(image) for image in images], int)
        self.image = np.repeat(np.arange(len(images)), counts)
        self.line = np.arange(len(self.items)) - np.repeat(np.cumsum(counts) - counts, counts)
        self.lengths = np.array([len(item.polygon) for item in self.items], int)
        self.points = np.concatenate([np.empty((0, 2)), *(item.polygon for item in self.items)])
        self.owner = np.repeat(np.arange(len(self.items)), self.lengths)
        wild = np.zeros(len(self.items), bool)
        wild[self.owner[~(np.abs(self.points) <= MAX_COORDINATE).all(axis=1)]] = True
        for faulty, problem in (
            (self.line >= MAX_REGIONS_PER_IMAGE, f"an image may have at most {MAX_REGIONS_PER_IMAGE:,} regions"),
            ((self.lengths < 1) | (self.lengths > MAX_VERTICES), f"a polygon needs 1 to {MAX_VERTICES:,} vertices"),
            (wild, f"coordinates must be finite and within {MAX_COORDINATE:,.0f} of 0"),
        ):
            if faulty.any():
                raise UserError(f"Image {self.image[faulty][0]}, region {self.line[faulty][0]}: {problem}.")

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def outlines(self) -> Array:
        """Raw polygons. Points and segments become polygons without area."""
        repeats = np.where(self.lengths[self.owner] < 4, 4, 1)  # a ring needs four coordinates
        if not len(self):
            return np.empty(0, object)
        rings = shapely.linearrings(np.repeat(self.points, repeats, axis=0), indices=np.repeat(self.owner, repeats))
        return shapely.polygons(rings)

    @cached_property
    def valid(self) -> Array:
        return shapely.is_valid(self.outlines)

    @cached_property
    def rectangles(self) -> tuple[Array, Array]:
        """`(n, 4)` boxes turned upright about their centres, and the angles they were turned by.

        A stated angle is kept. Otherwise it is that of the minimum-area rectangle, within 45 degrees of level.
        """
        angles = np.array([np.nan if item.angle is None else item.angle for item in self.items])
        for i in np.flatnonzero(np.isnan(angles)):
            corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.multipoints(self.items[i].polygon)))
            dx, dy = corners[min(1, len(corners) - 1)] - corners[0]
            angles[i] = (np.arctan2(dy, dx) + np.pi / 4 - 1e-9) % (np.pi / 2) - np.pi / 4 + 1e-9
        turns = np.exp(1j * angles)
        level = (self.points @ np.array([1, 1j])) / turns[self.owner]
        starts = np.cumsum(self.lengths) - self.lengths
        low = np.minimum.reduceat(level.real, starts) + 1j * np.minimum.reduceat(level.imag, starts)
        high = np.maximum.reduceat(level.real, starts) + 1j * np.maximum.reduceat(level.imag, starts)
        center, half = (low + high) / 2 * turns, (high - low) / 2
        boxes = np.stack([(center - half).real, (center - half).imag, (center + half).real, (center + half).imag], 1)
        return boxes.round(6), angles

    def shapes(self, geometry: Geometry) -> Shapes:
        if geometry in ("pixel-boxes", "upright"):
            inclusive = np.array([0, 0, 1, 1])
            boxes = self.rectangles[0] if geometry == "upright" else shapely.bounds(self.outlines) + inclusive
            shapes = shapely.box(*boxes.T)
            areas = shapely.area(shapes)
            return Shapes(np.where(areas > 0, shapes, np.array(None)), areas)
        shapes, broken = self.outlines.copy(), self.outlines[~self.valid]
        if geometry == "even-odd":
            # `buffer(0)` of the valid result only removes its lines and points.
            shapes[~self.valid] = shapely.buffer(shapely.make_valid(broken), 0)
        else:
            shapes[~self.valid] = shapely.buffer(broken, 0) if geometry == "buffer" else None
        return Shapes(shapes, shapely.area(self.outlines))  # the scripts take the raw outline's shoelace sum
