"""Non-maximum suppression for shapes that upright boxes describe badly. Every kind ends in the one greedy loop."""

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
    if not detections:
        return []
    ranked = sorted(detections, key=lambda detection: -(detection.score or 0.0))
    owners = np.repeat(np.arange(len(ranked)), [len(detection.polygon) for detection in ranked])
    shapes = shapely.polygons(shapely.linearrings(np.concatenate([d.polygon for d in ranked]), indices=owners))
    valid = np.flatnonzero(shapely.is_valid(shapes))
    shapes = SIMPLIFIED[kind](shapes[valid]) if kind in SIMPLIFIED else shapes[valid]
    starts = np.concatenate([[0], np.cumsum(shapely.get_num_coordinates(shapes), dtype=np.int64)])
    return [ranked[k] for k in valid[_greedy(shapely.get_coordinates(shapes), starts, threshold, kind == "mask")]]


def locality_aware_nms(quadrilaterals: Array, scores: Array, threshold: float, limit: int) -> list[Detection]:
    """EAST's NMS for `(n, 4, 2)` clockwise candidates in row order. The scores returned are sums.

    Consecutive candidates that overlap are averaged, and the `limit` best results go through polygon NMS.
    Candidates that are not convex are dropped.
    """
    merged, sums = _merge(np.ascontiguousarray(quadrilaterals, np.float64), scores.astype(np.float64), threshold)
    best = np.argsort(-sums, kind="stable")[:limit]
    kept = best[_greedy(merged[best].reshape(-1, 2), np.arange(0, 4 * len(best) + 1, 4), threshold, False)]
    return [Detection(merged[i], float(sums[i])) for i in kept]


@njit(cache=True)
def _greedy(points: Array, starts: Array, threshold: float, over_smaller: bool) -> Array:
    """Which polygons survive. Polygon k is `points[starts[k]:starts[k + 1]]`, and the best comes first."""
    count = len(starts) - 1
    areas, (left, top, right, bottom) = np.empty(count), np.empty((4, count))
    for k in range(count):
        polygon = points[starts[k] : starts[k + 1]]
        areas[k], left[k], right[k] = abs(_signed_area(polygon)), polygon[:, 0].min(), polygon[:, 0].max()
        top[k], bottom[k] = polygon[:, 1].min(), polygon[:, 1].max()
    alive, by_left = areas > 0, np.argsort(left)
    lefts, widest = left[by_left], (right - left).max() if count else 0.0
    for best in range(count):
        if not alive[best]:
            continue
        for k in by_left[np.searchsorted(lefts, left[best] - widest) : np.searchsorted(lefts, right[best])]:
            if k > best and alive[k] and right[k] > left[best] and bottom[k] > top[best] and top[k] < bottom[best]:
                shared = _shared_area(points[starts[best] : starts[best + 1]], points[starts[k] : starts[k + 1]])
                whole = min(areas[best], areas[k]) if over_smaller else areas[best] + areas[k] - shared
                alive[k] = shared <= threshold * whole
    return alive


@njit(cache=True, inline="always")
def _signed_area(polygon: Array) -> float:
    total = 0.0
    for k in range(len(polygon)):
        total += polygon[k - 1, 0] * polygon[k, 1] - polygon[k, 0] * polygon[k - 1, 1]
    return total / 2


@njit(cache=True)
def _shared_area(one: Array, other: Array) -> float:
    """Of two simple polygons, convex or not, in any winding.

    A polygon is the signed sum of the regions under its edges. Two such regions share what lies under the lower edge.
    """
    total = 0.0
    for i in range(len(one)):
        ax, ay, bx, by = one[i - 1, 0], one[i - 1, 1], one[i, 0], one[i, 1]
        for j in range(len(other)):
            cx, cy, dx, dy = other[j - 1, 0], other[j - 1, 1], other[j, 0], other[j, 1]
            start, end = max(min(ax, bx), min(cx, dx)), min(max(ax, bx), max(cx, dx))
            if start < end:
                slope, other_slope = (by - ay) / (bx - ax), (dy - cy) / (dx - cx)
                first, last = ay + (start - ax) * slope, ay + (end - ax) * slope
                above_first, above_last = first - cy - (start - cx) * other_slope, last - cy - (end - cx) * other_slope
                excess = max(above_first, 0.0) + max(above_last, 0.0)  # twice the mean height above the other edge
                if above_first * above_last < 0:
                    excess *= excess / abs(above_first - above_last)
                total += (first + last - excess) * (end - start) * (1 if (bx > ax) == (dx > cx) else -1)
    return abs(total) / 2


@njit(cache=True, inline="always")
def _turn(corners: Array, k: int) -> float:
    """Positive where a clockwise quadrilateral is convex at corner k."""
    x, y = corners[k - 1, 0], corners[k - 1, 1]
    return (corners[k, 0] - x) * (corners[k - 3, 1] - y) - (corners[k, 1] - y) * (corners[k - 3, 0] - x)


@njit(cache=True)
def _merge(candidates: Array, scores: Array, threshold: float) -> tuple[Array, Array]:
    merged, sums, last = np.empty_like(candidates), np.empty_like(scores), -1
    for i in range(len(candidates)):
        corners, convex = candidates[i], scores[i] > 0
        for k in range(4):
            convex &= _turn(corners, k) > 0
        if not convex:
            continue
        shared = _shared_area(corners, merged[last]) if last >= 0 else 0.0
        if last < 0 or shared <= threshold * (_signed_area(corners) + _signed_area(merged[last]) - shared):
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
