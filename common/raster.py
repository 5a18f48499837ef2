"""From polygons to maps. Coordinates here are in cells of the map, and a cell is inside when its centre is."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from curvebench.common.annotations import Array, Polygon, Size, Word

Window = tuple[slice, slice]


class Canvas:
    """The part of target building that dense methods share: the map's size, the words on it and the loss mask."""

    def __init__(self, words: Sequence[Word], size: Size, stride: int) -> None:
        self.shape: Size = (size[0] // stride, size[1] // stride)
        self.words = [word for word in words if not word.ignored]
        self.polygons = [word.polygon / stride for word in self.words]
        self.valid = np.ones(self.shape, bool)
        self.given_up = 0
        for word in words:
            if word.ignored:
                paint(self.valid, word.polygon / stride, False)

    def give_up(self, polygon: Polygon) -> None:
        """Turn a word that the method cannot represent into an ignored region, and count it."""
        paint(self.valid, polygon, False)
        self.given_up += 1


def fill(polygon: Polygon, shape: Size, margin: float = 0.0) -> tuple[Window, Array]:
    """The polygon's window on the map, widened by `margin`, and its boolean mask there. Both may be empty."""
    top, left, mask = _fill(np.ascontiguousarray(polygon, np.float64), shape[0], shape[1], float(margin))
    return (slice(top, top + mask.shape[0]), slice(left, left + mask.shape[1])), mask


def paint(target: Array, polygon: Polygon, value: float) -> bool:
    """Set the polygon's cells in a 2-D map, and say whether there were any."""
    window, mask = fill(polygon, target.shape)
    target[window][mask] = value
    return bool(mask.any())


def centers(window: Window, mask: Array) -> Array:
    """`(cells, 2)` centres of a mask's cells, in row order."""
    rows, columns = np.nonzero(mask)
    return np.stack([columns + (window[1].start + 0.5), rows + (window[0].start + 0.5)], axis=1)


def to_border(points: Array, polygon: Polygon) -> Array:
    """`(points, 2)` vectors from each point to the nearest point of the polygon's border."""
    return project(points, np.concatenate([polygon, polygon[:1]]))[0]


@njit(cache=True, fastmath=True)
def project(points: Array, line: Array) -> tuple[Array, Array]:
    """Vectors from each point to the nearest point of a polyline, and that point's place as a fractional index."""
    vectors, places = np.zeros((len(points), 2)), np.zeros(len(points))
    nearest = np.full(len(points), 1e30)
    for k in range(len(line) - 1):
        x, y, dx, dy = line[k, 0], line[k, 1], line[k + 1, 0] - line[k, 0], line[k + 1, 1] - line[k, 1]
        inverse = 1 / (dx * dx + dy * dy + 1e-12)
        for i in range(len(points)):
            t = min(max(((points[i, 0] - x) * dx + (points[i, 1] - y) * dy) * inverse, 0.0), 1.0)
            vx, vy = x + t * dx - points[i, 0], y + t * dy - points[i, 1]
            if vx * vx + vy * vy < nearest[i]:
                nearest[i], vectors[i, 0], vectors[i, 1], places[i] = vx * vx + vy * vy, vx, vy, k + t
    return vectors, places


@njit(cache=True)
def _fill(polygon: Array, height: int, width: int, margin: float) -> tuple[int, int, Array]:
    top = min(max(math.floor(polygon[:, 1].min() - margin), 0), height)
    bottom = min(max(math.ceil(polygon[:, 1].max() + margin), top), height)
    left = min(max(math.floor(polygon[:, 0].min() - margin), 0), width)
    right = min(max(math.ceil(polygon[:, 0].max() + margin), left), width)
    mask = np.zeros((bottom - top, right - left), np.bool_)
    for k in range(len(polygon)):  # mark where each edge crosses each row of centres
        x0, y0, x1, y1 = polygon[k - 1, 0], polygon[k - 1, 1], polygon[k, 0], polygon[k, 1]
        for row in range(max(math.ceil(min(y0, y1) - 0.5), top), min(math.ceil(max(y0, y1) - 0.5), bottom)):
            column = max(math.ceil(x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5), left)
            if column < right:
                mask[row - top, column - left] ^= True
    for row in range(bottom - top):  # a cell is inside after an odd number of crossings
        for column in range(1, right - left):
            mask[row, column] ^= mask[row, column - 1]
    return top, left, mask
