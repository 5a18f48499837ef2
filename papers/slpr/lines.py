"""The sliding lines: seven level and seven upright, none on the box's border."""

import numpy as np

from curvebench.common.annotations import Array, Polygon

LINES = 7


def positions(box: Array) -> Array:
    """`(7, 2)`: the x of each upright line and the y of each level one."""
    return box[:2] + np.arange(1, LINES + 1)[:, None] / (LINES + 1) * (box[2:] - box[:2])


def crossings(polygon: Polygon, box: Array) -> Array:
    """`(14, 2)`: the x where each level line meets the outline and the y where each upright one does.

    The seven smallest values come first, then the seven largest.
    """
    start, end = polygon[:, None], np.roll(polygon, -1, axis=0)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        along = ((positions(box) - start) / (end - start))[..., ::-1]
        met, values = (along >= 0) & (along <= 1), start + along * (end - start)
    return np.concatenate([np.where(met, values, np.inf).min(axis=0), np.where(met, values, -np.inf).max(axis=0)])
