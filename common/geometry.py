"""Measuring, repairing and offsetting single polygons."""

import math

import cv2
import numpy as np
import pyclipper
import shapely

from curvebench.common.annotations import Array, Polygon

CLIPPER_UNITS = 64.0  # Clipper works on integers: this many to the pixel
ARC_TOLERANCE = 0.2  # pixels by which a rounded join may fall short of its arc


def signed_area(polygon: Polygon) -> float:
    """Positive when the outline runs clockwise on screen."""
    return cv2.contourArea(polygon.astype(np.float32), oriented=True)


def area(polygon: Polygon) -> float:
    return abs(signed_area(polygon))


def perimeter(polygon: Polygon) -> float:
    return cv2.arcLength(polygon.astype(np.float32), closed=True)


def thickness(polygon: Polygon) -> float:
    """The short side of the rectangle with the same area and perimeter: a word's height, also when it is curved."""
    half = perimeter(polygon) / 2
    return (half - math.sqrt(max(half * half - 4 * area(polygon), 0))) / 2


def transform(points: Array, matrix: Array) -> Array:
    """Apply a `(2, 3)` affine map to `(..., 2)` points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def is_simple(polygon: Polygon) -> bool:
    """Whether the outline encloses an area without crossing or touching itself."""
    return len(polygon) >= 3 and bool(shapely.is_valid(shapely.polygons(polygon)))


def largest_outline(shape: shapely.Geometry) -> Polygon | None:
    """The outer border of the largest piece of a shape, or None if it has no area."""
    parts = shapely.get_parts(shapely.get_parts(shape))  # a collection may hold multipolygons
    areas = shapely.area(parts)
    if not areas.any():
        return None
    return shapely.get_coordinates(parts[areas.argmax()].exterior)[:-1]


def repair(polygon: Polygon) -> Polygon | None:
    """A simple, clockwise outline without repeated vertices, or None if there is no area to enclose.

    A self-crossing outline becomes its largest loop.
    """
    if len(polygon) < 3:
        return None
    outline = polygon if is_simple(polygon) else largest_outline(shapely.make_valid(shapely.polygons(polygon)))
    if outline is None:
        return None
    outline = outline[(outline != np.roll(outline, 1, axis=0)).any(axis=1)]
    return outline if signed_area(outline) > 0 else outline[::-1].copy()


def shrink_distance(polygon: Polygon, ratio: float) -> float:
    """PSENet's and DBNet's offset for a shrink ratio r: area * (1 - r^2) / perimeter."""
    return area(polygon) * (1 - ratio * ratio) / perimeter(polygon)


def offsets(polygon: Polygon, distances: list[float]) -> list[Polygon | None]:
    """Move the border outward by each distance (inward if negative), by Vatti clipping with round joins.

    If that splits the polygon the largest piece is kept, holes are filled, and None stands for nothing left.
    """
    clipper = pyclipper.PyclipperOffset(arc_tolerance=ARC_TOLERANCE * CLIPPER_UNITS)
    clipper.AddPath(
        np.rint(polygon * CLIPPER_UNITS).astype(np.int64).tolist(), pyclipper.JT_ROUND, pyclipper.ET_CLOSEDPOLYGON
    )
    results = (clipper.Execute(distance * CLIPPER_UNITS) for distance in distances)
    return [np.array(max(pieces, key=pyclipper.Area)) / CLIPPER_UNITS if pieces else None for pieces in results]


def simplify(polygon: Polygon, tolerance: float) -> Polygon:
    """Ramer-Douglas-Peucker. An outline that would collapse is returned as it is."""
    kept = cv2.approxPolyDP(polygon.astype(np.float32), tolerance, closed=True)[:, 0]
    return kept.astype(np.float64) if len(kept) >= 4 else polygon


def min_area_rectangle(polygon: Polygon) -> Polygon:
    """Top-left, top-right, bottom-right and bottom-left corners; the top is the side within 45 degrees of level."""
    corners = cv2.boxPoints(cv2.minAreaRect(polygon.astype(np.float32))).astype(np.float64)
    return from_top_left(corners if signed_area(corners) >= 0 else corners[::-1])


def from_top_left(quadrilateral: Polygon) -> Polygon:
    """Renumber a clockwise quadrilateral so that its first edge is the one that points most nearly to the right."""
    edges = quadrilateral[[1, 2, 3, 0]] - quadrilateral
    first = int(np.argmin(np.abs(np.arctan2(edges[:, 1], edges[:, 0]))))
    return quadrilateral[(np.arange(4) + first) % 4]


def bounds(points: Array) -> Array:
    """The upright box `(left, top, right, bottom)` round `(..., points, 2)` points."""
    return np.concatenate([points.min(axis=-2), points.max(axis=-2)], axis=-1)


def corners(boxes: Array) -> Array:
    """`(..., 4, 2)` corners of upright boxes, clockwise from the top left."""
    return boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]
