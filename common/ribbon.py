"""Seeing a word's polygon as a ribbon: two long sides, joined by rungs."""

import numpy as np
from numba import njit

from curvebench.common.annotations import Array, Polygon
from curvebench.common.geometry import simplify, thickness

MAX_VERTICES = 32  # the search for the two ends is quadratic, so denser outlines are simplified first
PROBE_RUNGS = 9


def long_sides(polygon: Polygon, rungs: int) -> tuple[Array, Array]:
    """Two `(rungs, 2)` chains, evenly spaced along a simple polygon's long sides, with matching points opposite.

    The ends are a pair of edges. TextSnake takes those whose neighbours run most nearly opposite, which cannot decide
    for a quadrilateral and fails on rounded ends; so that cosine only weights a search for the shortest mean rung.
    The chains run left to right, or downward for upright words, whatever the winding and the first vertex.
    """
    tolerance = 0.02 * thickness(polygon)
    outline = simplify(polygon, tolerance)
    for _ in range(16):
        if len(outline) <= MAX_VERTICES:
            break
        tolerance *= 2
        outline = simplify(polygon, tolerance)
    one, other = _sides(np.ascontiguousarray(outline[:: -(-len(outline) // MAX_VERTICES)]), rungs)
    dx, dy = one[-1] + other[-1] - one[0] - other[0]
    return (one, other) if 2 * dx + dy >= 0 else (other[::-1].copy(), one[::-1].copy())


def trim(line: Array, start: float, end: float) -> Array:
    """Resample a `(points, 2 + extra)` polyline without its first `start` and last `end` pixels.

    Extra columns are interpolated. At most 40% of the length goes at either end, so something always remains.
    """
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(line[:, :2], axis=0).T))])
    wanted = np.linspace(min(start, 0.4 * along[-1]), along[-1] - min(end, 0.4 * along[-1]), len(line))
    return np.stack([np.interp(wanted, along, column) for column in line.T], axis=1)


@njit(cache=True)
def _chain(outline: Array, first: int, last: int, step: int, count: int) -> Array:
    """`count` points at equal arc length from vertex `first` to vertex `last`, walking by `step` (1 or -1)."""
    n = len(outline)
    vertices = outline[(first + step * np.arange((last - first) * step % n + 1)) % n]
    along = np.zeros(len(vertices))
    for k in range(1, len(vertices)):
        along[k] = along[k - 1] + np.hypot(vertices[k, 0] - vertices[k - 1, 0], vertices[k, 1] - vertices[k - 1, 1])
    wanted = np.linspace(0, along[-1], count)
    return np.stack((np.interp(wanted, along, vertices[:, 0]), np.interp(wanted, along, vertices[:, 1])), axis=1)


@njit(cache=True)
def _sides(outline: Array, rungs: int) -> tuple[Array, Array]:
    n = len(outline)
    heading = np.empty(n)
    for k in range(n):
        heading[k] = np.arctan2(outline[(k + 1) % n, 1] - outline[k, 1], outline[(k + 1) % n, 0] - outline[k, 0])
    opposition = np.cos(np.roll(heading, 1) - np.roll(heading, -1))
    best, head, tail = np.inf, 0, 1
    for i in range(n):
        for j in range(i + 1, n):
            gap = _chain(outline, i + 1, j, 1, PROBE_RUNGS) - _chain(outline, i, j + 1, -1, PROBE_RUNGS)
            cost = np.hypot(gap[:, 0], gap[:, 1]).sum() * (4 + opposition[i] + opposition[j])
            if cost < best:
                best, head, tail = cost, i, j
    return _chain(outline, head + 1, tail, 1, rungs), _chain(outline, head, tail + 1, -1, rungs)
