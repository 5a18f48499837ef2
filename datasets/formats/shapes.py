"""The ways in which files describe a region, as polygons."""

import math
from typing import Any

import numpy as np

from curvebench.common.annotations import Polygon
from curvebench.common.limits import MAX_COORDINATE, MAX_VERTICES

BEZIER_POINTS = 8  # per side
IGNORED_TEXT = "###"


def points(values: Any) -> Polygon:
    """Flat or paired x, y numbers as a polygon. Raises ValueError, to which the reader adds the place."""
    flat = np.asarray(values, float).ravel()
    if not 0 < len(flat) <= 2 * MAX_VERTICES or len(flat) % 2:
        raise ValueError(f"{len(flat)} coordinates do not make a polygon of 1 to {MAX_VERTICES:,} vertices")
    if not np.abs(flat).max() <= MAX_COORDINATE:
        raise ValueError(f"coordinates must be finite and within {MAX_COORDINATE:,.0f} of 0")
    return flat.reshape(-1, 2)


def box(left: float, top: float, right: float, bottom: float, angle: float = 0.0) -> Polygon:
    """The corners of a box, turned about its centre."""
    if right < left or bottom < top:
        raise ValueError(f"the box from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) ends before it starts")
    corners = points([left, top, right, top, right, bottom, left, bottom])
    if not angle:
        return corners
    if not abs(angle) <= 2 * math.pi:
        raise ValueError(f"the angle {angle:g} is not in radians")
    center, cos, sin = corners.mean(axis=0), math.cos(angle), math.sin(angle)
    return (corners - center) @ np.array([[cos, sin], [-sin, cos]]) + center


def sized_box(left: Any, top: Any, width: Any, height: Any, angle: float = 0.0) -> Polygon:
    return box(float(left), float(top), float(left) + float(width), float(top) + float(height), angle)


def bezier(values: Any) -> Polygon:
    """ABCNet's two cubic curves, of four control points each."""
    t = np.linspace(0, 1, BEZIER_POINTS)[:, None]
    bernstein = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return (bernstein @ points(values).reshape(2, 4, 2)).reshape(-1, 2)
