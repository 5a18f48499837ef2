"""Striding along each centre line, and rebuilding the word as the union of the discs met on the way."""

import math

import numpy as np
from numba import njit

from curvebench.common.annotations import Array, Detection
from curvebench.common.regions import components, outline, regions

REGION_THRESHOLD = 0.4  # the paper's T_tr on every dataset
MIN_LINE_CELLS_PER_RADIUS = 0.2  # the paper's two filters
MIN_REGION_SHARE = 0.5
MAX_STEPS = 400
PROBE = 0.25  # cells between the points at which the mask is tested


def decode(maps: Array, threshold: float, stride: int, radius_scale: float) -> list[Detection]:
    """`maps` is `(5, height, width)`: both probabilities, the radius in cells, cos and sin."""
    text = maps[0] > REGION_THRESHOLD
    detections = []
    for window, line in regions(components(text & (maps[1] > threshold), min_cells=2)):
        discs = walk(line, np.ascontiguousarray(maps[2:, window[0], window[1]]))
        if line.sum() * stride < MIN_LINE_CELLS_PER_RADIUS * discs[:, 2].mean():
            continue
        discs = (discs + np.array([window[1].start, window[0].start, 0])) * (1, 1, radius_scale)
        top, left, word = _union(discs, *text.shape)
        around = slice(top, top + word.shape[0]), slice(left, left + word.shape[1])
        if word.any() and text[around][word].mean() >= MIN_REGION_SHARE:
            score = (maps[0][window][line] * maps[1][window][line]).mean()
            detections.append(Detection(outline(around, word) * stride, float(score)))
    return detections


@njit(cache=True, inline="always")
def _inside(line: Array, x: float, y: float) -> bool:
    return 0 <= y < line.shape[0] and 0 <= x < line.shape[1] and line[int(y), int(x)]


@njit(cache=True)
def _centralise(line: Array, geometry: Array, x: float, y: float) -> tuple[float, float]:
    """The midpoint of the mask's extent along the normal through (x, y)."""
    dx, dy = -geometry[2, int(y), int(x)] * PROBE, geometry[1, int(y), int(x)] * PROBE
    limit = int(2 * geometry[0, int(y), int(x)] / PROBE) + 1
    forward = backward = 0
    while forward < limit and _inside(line, x + (forward + 1) * dx, y + (forward + 1) * dy):
        forward += 1
    while backward < limit and _inside(line, x - (backward + 1) * dx, y - (backward + 1) * dy):
        backward += 1
    shift = (forward - backward) // 2
    return x + shift * dx, y + shift * dy


@njit(cache=True)
def walk(line: Array, geometry: Array) -> Array:
    """`(discs, 3)` rows of x, y and radius, found by striding both ways from the middle of one connected line."""
    rows, columns = np.nonzero(line)
    first = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
    start_x, start_y = _centralise(line, geometry, columns[first] + 0.5, rows[first] + 0.5)
    radius, start_cos, start_sin = geometry[:, int(start_y), int(start_x)]
    discs = [(start_x, start_y, np.float64(radius))]
    for sign in (1.0, -1.0):
        x, y, dx, dy = start_x, start_y, sign * start_cos, sign * start_sin
        for _ in range(min(MAX_STEPS, len(rows))):
            radius, cos, sin = geometry[:, int(y), int(x)]
            onward = 1.0 if cos * dx + sin * dy >= 0 else -1.0  # the direction is known only up to its sign
            dx, dy = onward * cos, onward * sin
            step = max(radius / 2, 1.0)
            while step >= PROBE and not _inside(line, x + step * dx, y + step * dy):
                step /= 2
            if step < PROBE:
                break
            x, y = _centralise(line, geometry, x + step * dx, y + step * dy)
            discs.append((x, y, np.float64(geometry[0, int(y), int(x)])))
    return np.array(discs)


@njit(cache=True)
def _union(discs: Array, height: int, width: int) -> tuple[int, int, Array]:
    """The top and left of the discs' window on the map, and their mask there."""
    xs, ys, radii = discs[:, 0], discs[:, 1], discs[:, 2]
    top, bottom = max(int((ys - radii).min()), 0), min(int((ys + radii).max()) + 1, height)
    left, right = max(int((xs - radii).min()), 0), min(int((xs + radii).max()) + 1, width)
    mask = np.zeros((bottom - top, right - left), np.bool_)
    for x, y, radius in zip(xs, ys, radii):  # noqa: B905 (Numba's zip takes no keywords)
        for row in range(max(int(y - radius), top), min(int(y + radius) + 1, bottom)):
            half = math.sqrt(max(radius**2 - (row + 0.5 - y) ** 2, 0.0))
            mask[row - top, max(math.ceil(x - half - 0.5) - left, 0) : math.ceil(x + half - 0.5) - left] = True
    return top, left, mask
