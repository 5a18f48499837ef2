"""Grouping cells along the field: trees of cells, their roots on the medial axis, and groups of roots."""

import cv2
import numpy as np
from numba import njit

from curvebench.common.annotations import Array, Detection
from curvebench.common.regions import components, outline, regions

STEPS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])  # x, y of the 8 directions
ROOT_REACH = 0.5  # a root is extended by this share of its tree's depth (ours)
MAX_IMBALANCE = 0.6
CLOSING = 11  # input pixels
MIN_AREA = 50  # input pixels (ours)


def decode(field: Array, threshold: float, stride: int) -> list[Detection]:
    """`threshold` is the paper's lambda. A word's score is the mean length of its vectors."""
    length = cv2.magnitude(field[0], field[1])
    rows, columns = np.nonzero(length > threshold)
    directions = np.rint(np.arctan2(field[1, rows, columns], field[0, rows, columns]) / (np.pi / 4)).astype(int) % 8
    roots, depths = trace_roots(rows, columns, directions, *length.shape)

    own = np.flatnonzero(roots == np.arange(len(roots)))
    seeds = _extended(rows[own], columns[own], directions[own], (ROOT_REACH * depths[own]).astype(int), *length.shape)
    groups = components(cv2.dilate(seeds, np.ones((3, 3), np.uint8)).view(bool))[rows, columns]
    votes = np.bincount(groups[own] * 8 + directions[own], minlength=8 * (groups.max(initial=0) + 1)).reshape(-1, 8)
    balanced = np.abs(votes[:, :4] - votes[:, 4:]).sum(axis=1) <= MAX_IMBALANCE * votes.sum(axis=1)

    labels = np.zeros(length.shape, np.int32)
    labels[rows, columns] = (groups * balanced[groups])[roots]
    detections = []
    for window, cells in regions(labels):
        if cells.sum() * stride**2 >= MIN_AREA:
            score = min(float(length[window][cells].mean()), 1.0)
            detections.append(Detection(outline(window, _closed(cells, CLOSING // stride // 2)) * stride, score))
    return detections


def _closed(cells: Array, radius: int) -> Array:
    """Morphological closing. Its square grows until the two halves of a thick word join across the medial gap."""
    for _ in range(4):
        padded = np.pad(cells, radius + 1).view(np.uint8)
        closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((2 * radius + 1,) * 2, np.uint8))
        closed = np.ascontiguousarray(closed[radius + 1 : -radius - 1, radius + 1 : -radius - 1])
        if cv2.connectedComponents(closed)[0] <= 2:
            break
        radius = 2 * radius + 1
    return closed.view(bool)


@njit(cache=True)
def trace_roots(rows: Array, columns: Array, directions: Array, height: int, width: int) -> tuple[Array, Array]:
    """For each candidate the index of its tree's root, and for each root how far its tree reaches, in cells.

    A candidate's parent is the neighbour that it points to. It is a root if that is no candidate, or points back.
    """
    count = len(rows)
    index = np.full((height + 2, width + 2), -1, np.int32)
    for i in range(count):
        index[rows[i] + 1, columns[i] + 1] = i
    roots, depths = np.full(count, -1), np.zeros(count, np.int64)
    path, visiting = np.empty(count, np.int64), np.zeros(count, np.bool_)
    for start in range(count):
        cell, steps = start, 0
        while roots[cell] < 0:
            parent = index[rows[cell] + 1 + STEPS[directions[cell], 1], columns[cell] + 1 + STEPS[directions[cell], 0]]
            if parent < 0 or 3 <= (directions[parent] - directions[cell]) % 8 <= 5 or visiting[cell]:
                roots[cell] = cell  # the last test breaks cycles
            else:
                visiting[cell], path[steps] = True, cell
                cell, steps = parent, steps + 1
        root = roots[cell]
        for k in range(steps):
            roots[path[k]] = root
        depths[root] = max(depths[root], abs(rows[start] - rows[root]), abs(columns[start] - columns[root]))
    return roots, depths


@njit(cache=True)
def _extended(rows: Array, columns: Array, directions: Array, reaches: Array, height: int, width: int) -> Array:
    """A uint8 map of the roots, each drawn onward along its direction."""
    seeds = np.zeros((height, width), np.uint8)
    for i in range(len(rows)):
        for step in range(reaches[i] + 1):
            y, x = rows[i] + step * STEPS[directions[i], 1], columns[i] + step * STEPS[directions[i], 0]
            if 0 <= y < height and 0 <= x < width:
                seeds[y, x] = 1
    return seeds
