"""The paper's two ways from sliding-line points to a polygon."""

import cv2
import numpy as np

from curvebench.common.annotations import Array, Polygon
from curvebench.common.geometry import repair
from curvebench.papers.slpr.lines import LINES, positions


def chains(box: Array, crossings: Array, axis: int) -> Array:
    """`(2, 7, 2)`: the near and the far points of the lines whose regressed coordinate is `axis`."""
    points = np.stack([positions(box)] * 2)
    points[..., axis] = np.sort(crossings[:, axis].reshape(2, LINES), axis=0)
    return points


def from_long_sides(box: Array, crossings: Array) -> Polygon | None:
    """PLS: two chains along the box's long side, each prolonged to the border at both ends."""
    axis = int(box[2] - box[0] >= box[3] - box[1])
    points = chains(box, crossings, axis)
    points = np.concatenate([2 * points[:, :1] - points[:, 1:2], points, 2 * points[:, -1:] - points[:, -2:-1]], axis=1)
    near, far = np.sort(points, axis=0).clip(box[:2], box[2:])
    return repair(np.concatenate([near, far[::-1]]))


def from_all_points(box: Array, crossings: Array) -> Polygon | None:
    """BHVP: the quadrilateral that encloses all 28 points most tightly."""
    points = np.concatenate([chains(box, crossings, axis) for axis in (0, 1)]).reshape(-1, 2)
    hull = cv2.convexHull(points.astype(np.float32))
    return repair((cv2.approxPolyN(hull, 4) if len(hull) > 4 else hull).reshape(-1, 2).astype(np.float64))
