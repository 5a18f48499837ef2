"""From maps to polygons: connected regions and their outlines, each handled in its own window."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage

from curvebench.common.annotations import Array, Polygon
from curvebench.common.geometry import simplify
from curvebench.common.raster import Window

MAX_REGIONS = 1000  # bounds the work on noise; the largest regions stay
OUTLINE_TOLERANCE = 0.6  # cells; just enough for Ramer-Douglas-Peucker to straighten a staircase (ours)


def components(mask: Array, min_cells: int = 1, connectivity: int = 8) -> Array:
    """int32 labels from 1, with 0 for the background, for the connected regions of at least `min_cells`."""
    count, labels = cv2.connectedComponents(np.ascontiguousarray(mask).view(np.uint8), connectivity=connectivity)
    members = labels[mask]
    sizes = np.bincount(members, minlength=count)
    kept = np.sort(np.argsort(-sizes, kind="stable")[: min(MAX_REGIONS, int((sizes >= min_cells).sum()))])
    renumbered = np.zeros(count, np.int32)
    renumbered[kept] = np.arange(1, len(kept) + 1)
    labels[mask] = renumbered[members]
    return labels


def regions(labels: Array) -> Iterator[tuple[Window, Array]]:
    """Each label's window and its mask there."""
    for label, window in enumerate(ndimage.find_objects(labels), 1):
        if window is not None:
            yield window, labels[window] == label


def outline(window: Window, mask: Array, tolerance: float = OUTLINE_TOLERANCE) -> Polygon:
    """The simplified outer border, in cells, of the largest piece of a mask that is not empty.

    OpenCV traces the centres of border pixels, half a cell inside the true border. Tracing at twice the resolution
    leaves a quarter, which the simplification's preference for outer corners makes up.
    """
    doubled = cv2.resize(mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    border = (max(contours, key=cv2.contourArea)[:, 0] + 0.5) / 2 + (window[1].start, window[0].start)
    return simplify(border, tolerance) if tolerance else border
