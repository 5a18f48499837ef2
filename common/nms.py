"""Non-maximum suppression for shapes that upright boxes describe badly."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import shapely
from numba import njit

from curvebench.common.annotations import Array, Detection

Greedy = Literal["box", "inclined", "mask", "polygon"]
Dense = Literal["locality", Greedy]
"""What suits a method that predicts a quadrilateral in every cell."""
SIMPLIFIED = {"box": shapely.envelope, "inclined": shapely.oriented_envelope}


def greedy_nms(detections: Sequence[Detection], threshold: float, kind: Greedy = "polygon") -> list[Detection]:
    """Keep the best detection, drop those whose overlap with it is above `threshold`, and repeat.

    The overlap is the IoU of upright boxes, of minimum-area rectangles or of the polygons. Under `mask` it is the
    shared area over the smaller polygon's. Self-crossing polygons are dropped, and equal scores keep their order.
    """
    shapes = np.array([shapely.polygons(detection.polygon) for detection in detections], object)
    shapes[~shapely.is_valid(shapes)] = None
    if kind in SIMPLIFIED:
        shapes = SIMPLIFIED[kind](shapes)
    areas, tree = shapely.area(shapes), shapely.STRtree(shapes)
    alive = areas > 0
    kept = []
    for best in np.argsort([-(detection.score or 0.0) for detection in detections], kind="stable"):
        if alive[best]:
            kept.append(detections[best])
            alive[best] = False
            near = tree.query(shapes[best])
            near = near[alive[near]]
            shared = shapely.area(shapely.intersection(shapes[best], shapes[near]))
            whole = np.minimum(areas[best], areas[near]) if kind == "mask" else areas[best] + areas[near] - shared
            alive[near] = shared <= threshold * whole
    return kept


def locality_aware_nms(quadrilaterals: Array, scores: Array, threshold: float, limit: int) -> list[Detection]:
    """EAST's NMS for `(n, 4, 2)` clockwise candidates in row order. The scores returned are sums.

    Consecutive candidates that overlap are averaged, and the `limit` best results go through `greedy_nms`.
    Candidates that are not convex are dropped.
    """
    merged, sums = _merge(np.ascontiguousarray(quadrilaterals, np.float64), scores.astype(np.float64), threshold)
    best = np.argsort(-sums, kind="stable")[:limit]
    return greedy_nms([Detection(merged[i], float(sums[i])) for i in best], threshold)


@njit(cache=True, inline="always")
def _turn(corners: Array, k: int, x: float, y: float) -> float:
    """Positive when (x, y) is on the inner side of the edge that ends at corner k of a clockwise quadrilateral."""
    x0, y0 = corners[k - 1, 0], corners[k - 1, 1]
    return (corners[k, 0] - x0) * (y - y0) - (corners[k, 1] - y0) * (x - x0)


@njit(cache=True, inline="always")
def _area(points: Array, count: int) -> float:
    total = 0.0
    for k in range(count):
        before = k - 1 if k else count - 1
        total += points[before, 0] * points[k, 1] - points[k, 0] * points[before, 1]
    return total / 2


@njit(cache=True)
def _convex_iou(one: Array, other: Array, scratch: Array) -> float:
    """Sutherland-Hodgman clipping of one clockwise convex quadrilateral by another."""
    count = 4
    scratch[0, :4] = one
    for k in range(4):
        source, clipped, kept = scratch[k % 2], scratch[1 - k % 2], 0
        for i in range(count):
            j = i - 1 if i else count - 1
            before, now = _turn(other, k, source[j, 0], source[j, 1]), _turn(other, k, source[i, 0], source[i, 1])
            if (before < 0) != (now < 0):
                for axis in range(2):
                    clipped[kept, axis] = source[j, axis] + (source[i, axis] - source[j, axis]) * before / (
                        before - now
                    )
                kept += 1
            if now >= 0:
                clipped[kept, 0], clipped[kept, 1] = source[i, 0], source[i, 1]
                kept += 1
        count = kept
    shared = _area(scratch[0], count)
    return shared / max(_area(one, 4) + _area(other, 4) - shared, 1e-12)


@njit(cache=True)
def _merge(candidates: Array, scores: Array, threshold: float) -> tuple[Array, Array]:
    merged, sums, last = np.empty_like(candidates), np.empty_like(scores), -1
    scratch = np.empty((2, 64, 2))  # each of the four cuts can at most double the corners
    for i in range(len(candidates)):
        corners, convex = candidates[i], scores[i] > 0
        for k in range(4):
            convex &= _turn(corners, k, corners[k - 3, 0], corners[k - 3, 1]) > 0
        if not convex:
            continue
        if last < 0 or _convex_iou(corners, merged[last], scratch) <= threshold:
            last += 1
            merged[last], sums[last] = corners, scores[i]
            continue
        shift, least = 0, np.inf  # corners must correspond before they are averaged
        for turn in range(4):
            distance = 0.0
            for k in range(4):
                for axis in range(2):
                    distance += (corners[k - turn, axis] - merged[last, k, axis]) ** 2
            if distance < least:
                shift, least = turn, distance
        sums[last] += scores[i]
        for k in range(4):
            for axis in range(2):
                merged[last, k, axis] += (corners[k - shift, axis] - merged[last, k, axis]) * scores[i] / sums[last]
    return merged[: last + 1], sums[: last + 1]
