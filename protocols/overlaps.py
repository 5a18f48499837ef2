"""The one computation that every protocol reads: which regions meet, and by how much."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from curvebench.common.annotations import Array
from curvebench.common.errors import UserError
from curvebench.protocols.intersection import shared_areas
from curvebench.protocols.regions import Geometry, Regions, Shapes

MAX_PAIRS = 2_000_000
MAX_PAIRS_PER_REGION = 50
QUERY_BLOCK = 256
DIGITS = 12  # ratios are rounded here, so that an exact tie is a tie whatever the winding and the first vertex


def ratio(numerator: Array, denominator: Array) -> Array:
    """0 where the denominator is."""
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator != 0).round(DIGITS)


@dataclass(frozen=True)
class Overlaps:
    """The pairs of a true region `g` and a detection `d` that share area, sorted by `g` and then `d`."""

    truth: Regions
    found: Regions
    truth_shapes: Shapes
    found_shapes: Shapes
    g: Array
    d: Array
    shared: Array

    @cached_property
    def ignored(self) -> Array:
        """Per true region."""
        return np.array([word.ignored for word in self.truth.items], bool)

    @cached_property
    def sigma(self) -> Array:
        """The share of the true region that the detection covers."""
        return ratio(self.shared, self.truth_shapes.areas[self.g])

    @cached_property
    def tau(self) -> Array:
        """The share of the detection that lies on the true region."""
        return ratio(self.shared, self.found_shapes.areas[self.d])

    @cached_property
    def iou(self) -> Array:
        return ratio(self.shared, self.truth_shapes.areas[self.g] + self.found_shapes.areas[self.d] - self.shared)


def compute_overlaps(truth: Regions, found: Regions, geometry: Geometry) -> Overlaps:
    true_shapes, found_shapes = truth.shapes(geometry), found.shapes(geometry)
    true_bounds, found_bounds = shapely.bounds(true_shapes.shapes), shapely.bounds(found_shapes.shapes)
    g, d = _neighbours(true_bounds, truth.image, found_bounds, found.image)
    shared = shared_areas(true_shapes.shapes[g], found_shapes.shapes[d])
    meet = shared > 1e-9 + 1e-11 * (true_shapes.areas[g] + found_shapes.areas[d])  # more than rounding
    return Overlaps(truth, found, true_shapes, found_shapes, g[meet], d[meet], shared[meet])


def _neighbours(true_bounds: Array, true_image: Array, found_bounds: Array, found_image: Array) -> tuple[Array, Array]:
    """Pairs in one image whose bounding boxes meet, from one R-tree in which the images lie side by side."""
    pitch = 2 * np.abs(np.nan_to_num(np.concatenate([true_bounds, found_bounds]))).max(initial=0) + 1

    def diagonals(bounds: Array, image: Array) -> tuple[Array, Array]:
        present = np.flatnonzero(np.isfinite(bounds[:, 0]))
        ends = bounds[present].reshape(-1, 2, 2) + image[present, None, None] * np.array([pitch, 0])
        return present, shapely.linestrings(ends)  # the cheapest geometry with that bounding box

    (true_index, queries), (found_index, entries) = (
        diagonals(true_bounds, true_image),
        diagonals(found_bounds, found_image),
    )
    tree, limit = shapely.STRtree(entries), MAX_PAIRS + MAX_PAIRS_PER_REGION * (len(queries) + len(entries))
    blocks, count = [np.empty((2, 0), int)], 0
    for start in range(0, len(queries), QUERY_BLOCK):
        blocks.append(tree.query(queries[start : start + QUERY_BLOCK]) + np.array([[start], [0]]))
        if (count := count + blocks[-1].shape[1]) > limit:
            raise UserError(f"More than {limit:,} pairs of a word and a detection overlap. Apply NMS before scoring.")
    g, d = np.concatenate(blocks, axis=1)
    order = np.lexsort((d, g))
    return true_index[g[order]], found_index[d[order]]
