"""Move each central cell to its border point, and draw an alpha shape round each word's cloud."""

import numpy as np
import shapely
from scipy.spatial import Delaunay, QhullError

from curvebench.common.annotations import Array, Detection, Polygon
from curvebench.common.geometry import largest_outline, simplify
from curvebench.common.raster import centers
from curvebench.common.regions import components, regions

MIN_CELLS = 3
ALPHA = 1.5  # the limit on a triangle's circumradius, in word heights (ours)
POINTS_PER_HEIGHT = 8  # the cloud is thinned to this density (ours)


def decode(maps: Array, threshold: float, stride: int) -> list[Detection]:
    """`maps` is `(3, height, width)`: the central region's probability, and x and y offsets in cells."""
    detections = []
    for window, cells in regions(components(maps[0] > threshold, MIN_CELLS)):
        points, values = centers(window, cells), maps[:, *window][:, cells]
        height = max(2 * float(np.hypot(*values[1:]).max()), 2.0)  # the longest offset starts on the medial axis
        polygon = alpha_shape(thinned(points + values[1:].T, height / POINTS_PER_HEIGHT), ALPHA * height)
        if polygon is not None:
            detections.append(Detection(simplify(polygon, 0.02 * height) * stride, float(values[0].mean())))
    return detections


def thinned(points: Array, spacing: float) -> Array:
    """One of the points in each square of a grid."""
    _, first = np.unique((points // spacing) @ np.array([1, 2.0**20]), return_index=True)
    return points[first]


def alpha_shape(points: Array, radius: float) -> Polygon | None:
    """The outline of the Delaunay triangles whose circumradius is under `radius`; None if the cloud has no area."""
    try:
        triangles = points[Delaunay(points).simplices]
    except QhullError:  # fewer than three points, or all on one line
        return None
    edges = (triangles - triangles[:, [1, 2, 0]]) @ np.array([1, 1j])
    twice_area = np.abs((edges[:, 0] * edges[:, 1].conj()).imag)
    small = (np.abs(edges).prod(axis=1) < 2 * radius * twice_area) & (twice_area > 1e-9)
    return largest_outline(shapely.coverage_union_all(shapely.polygons(triangles[small])))
