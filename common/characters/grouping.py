"""From characters to words: which are neighbours, Text Flow's paths, and a word's outline."""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from curvebench.common.annotations import Array, Polygon
from curvebench.common.geometry import corners, repair

NEIGHBOURS, RADIUS = 5, 5.0  # CENet's r-KNN; the radius is in box diagonals
SIZE_RATIO = 2.0  # between neighbours in a word, at most (ours)
PATH_COST = 0.5  # of starting a word, so a lone character needs a score above 0.62 (ours)
PENALTIES = (1.0, 1.2, 1.4)  # WordSup's, on the height of a level, a straight and a bent line


def centers_and_sizes(boxes: Array) -> tuple[Array, Array]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]


def local_pairs(boxes: Array) -> Array:
    """`(pairs, 2)`: each character with its nearest neighbours within a radius. Each pair once, in sorted order."""
    if len(boxes) < 2:
        return np.zeros((0, 2), int)
    centers, sizes = centers_and_sizes(boxes)
    distances, others = KDTree(centers).query(centers, min(NEIGHBOURS + 1, len(boxes)))
    near = (distances <= RADIUS * np.hypot(*sizes.T)[:, None]) & (others != np.arange(len(boxes))[:, None])
    return np.unique(np.sort(np.stack([np.nonzero(near)[0], others[near]], axis=1), axis=1), axis=0)


def reach(sizes: Array, directions: Array) -> Array:
    """How far a character extends from its centre along a unit direction: that of the ellipse within its box."""
    return np.linalg.norm(sizes * directions, axis=-1) / 2


def gaps(boxes: Array, pairs: Array) -> Array:
    """The space between two characters, over their mean size. Infinite if their sizes differ too much."""
    centers, sizes = (values[pairs] for values in centers_and_sizes(boxes))
    step = centers[:, 1] - centers[:, 0]
    distance, size = np.hypot(*step.T), sizes.max(axis=2)
    space = distance - reach(sizes, step[:, None] / np.maximum(distance, 1e-9)[:, None, None]).sum(axis=1)
    return np.where(size.max(axis=1) <= SIZE_RATIO * size.min(axis=1), space / size.mean(axis=1), np.inf)


def connected(count: int, links: Array) -> list[Array]:
    """The numbers in each group that `(links, 2)` joins."""
    _, labels = connected_components(coo_array((np.ones(len(links)), links.T), (count, count)), directed=False)
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if count else []


def text_flow(boxes: Array, scores: Array, max_gap: float, max_degrees: float) -> list[Array]:
    """Text Flow: take the cheapest path from left to right while its cost is negative, and repeat without it.

    A character costs minus the logit of its score. A link costs its gap, its slope's sine and its change of size.
    """
    centers, sizes = centers_and_sizes(boxes)
    pairs = local_pairs(boxes)
    pairs = np.where((centers[pairs[:, 0], 0] <= centers[pairs[:, 1], 0])[:, None], pairs, pairs[:, ::-1])
    step, gap, size = centers[pairs[:, 1]] - centers[pairs[:, 0]], gaps(boxes, pairs), sizes.max(axis=1)[pairs]
    slope = np.abs(np.arctan2(step[:, 1], step[:, 0]))
    allowed = (gap <= max_gap) & (slope <= math.radians(max_degrees)) & (step[:, 0] > 0)
    costs = np.maximum(gap, 0) + np.sin(slope) + np.abs(np.log(size[:, 0] / size[:, 1]))
    arriving: list[list[tuple[int, float]]] = [[] for _ in boxes]
    for (left, right), cost in zip(pairs[allowed].tolist(), costs[allowed].tolist(), strict=True):
        arriving[right].append((left, cost))
    likely = scores.clip(0.01, 0.99)
    own, words = np.log((1 - likely) / likely).tolist(), []
    for group in connected(len(boxes), pairs[allowed]):
        free = group[np.argsort(centers[group, 0], kind="stable")].tolist()
        while path := _cheapest_path(free, own, arriving):
            words.append(np.array(path))
            free = [k for k in free if k not in path]
    return words


def _cheapest_path(free: list[int], own: list[float], arriving: list[list[tuple[int, float]]]) -> list[int]:
    """`free` runs from left to right. Empty if no path has a negative cost."""
    best: dict[int, tuple[float, list[int]]] = {}
    for k in free:
        ways = [(best[left][0] + cost, best[left][1]) for left, cost in arriving[k] if left in best]
        cost, path = min([(PATH_COST, []), *ways])
        best[k] = (cost + own[k], [*path, k])
    return min([(0.0, []), *best.values()])[1]


def word_outline(boxes: Array) -> Polygon | None:
    """A band round the level, straight or bent centre line whose height, times its penalty, is lowest."""
    if len(boxes) == 1:
        return corners(boxes[0])
    centers, sizes = centers_and_sizes(boxes)
    mean = centers.mean(axis=0)
    axis = np.linalg.eigh((centers - mean).T @ (centers - mean))[1][:, 1]
    order = np.argsort(centers @ axis)
    centers, sizes = centers[order], sizes[order]
    lines = []
    for direction in (np.array([1.0, 0.0]), axis):
        lines.append((mean + np.outer((centers - mean) @ direction, direction), np.tile(direction, (len(boxes), 1))))
    if len(boxes) > 3:
        bent = centers.copy()
        bent[1:-1] = (centers[:-2] + 2 * centers[1:-1] + centers[2:]) / 4
        heading = np.gradient(bent, axis=0)
        lines.append((bent, heading / np.maximum(np.hypot(*heading.T), 1e-9)[:, None]))
    bands = [_band(centers, sizes, *line, straight=k < 2) for k, line in enumerate(lines)]
    return repair(bands[int(np.argmin([height * p for (height, _), p in zip(bands, PENALTIES, strict=False)]))][1])


def _band(centers: Array, sizes: Array, line: Array, along: Array, straight: bool) -> tuple[float, Polygon]:
    across = along[:, ::-1] * (-1, 1)
    offsets, up, ahead = ((centers - line) * across).sum(axis=1), reach(sizes, across), reach(sizes, along)
    top, bottom = (offsets - up).min(), (offsets + up).max()
    if straight:
        places = (line - line[0]) @ along[0]
        line, across = line[0] + np.outer([(places - ahead).min(), (places + ahead).max()], along[0]), across[:2]
    else:
        line = np.vstack([line[0] - ahead[0] * along[0], line[1:-1], line[-1] + ahead[-1] * along[-1]])
    return bottom - top, np.concatenate([line + top * across, (line + bottom * across)[::-1]])
