"""The areas that pairs of shapes share.

GEOS builds each intersection, at some 20 microseconds a pair. Between small outlines the area alone is cheaper:

    area = | 1/2 * sum over edges i of one and j of the other of  s_i s_j * integral of |y_i(x) - y_j(x)| dx |

where s is 1 for an edge that runs rightward and -1 otherwise, and the integral is over the x that both edges span.
(At each x, a shape is a signed sum of half-lines under its edges, and two half-lines share what is under the lower.)
"""

import numpy as np
import shapely

from curvebench.common.annotations import Array

MAX_EDGE_PAIRS = 600  # beyond this GEOS is the faster
BLOCK = 2**15  # edge pairs at a time


def shared_areas(ones: Array, others: Array) -> Array:
    """Element by element, for valid shapes."""
    work = (shapely.get_num_coordinates(ones) - 1) * (shapely.get_num_coordinates(others) - 1)
    small = (work <= MAX_EDGE_PAIRS) & _is_one_ring(ones) & _is_one_ring(others)
    areas = np.empty(len(ones))
    areas[~small] = shapely.area(shapely.intersection(ones[~small], others[~small]))
    pairs = np.flatnonzero(small)
    for block in np.split(pairs, np.flatnonzero(np.diff(np.cumsum(work[pairs]) // BLOCK)) + 1):
        areas[block] = _by_edges(ones[block], others[block])
    return areas


def _is_one_ring(shapes: Array) -> Array:
    return (shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON) & (shapely.get_num_interior_rings(shapes) == 0)


def _edges(shapes: Array) -> tuple[Array, Array]:
    """Each edge's shape, and `(5, edges)`: its left x, its right x, its y on the left, its slope and its sign."""
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    x, y = points.T
    first = np.flatnonzero((owner[:-1] == owner[1:]) & (x[:-1] != x[1:]))  # upright edges span no x
    rightward = x[first] < x[first + 1]
    left, right = first + ~rightward, first + rightward
    return owner[first], np.stack(
        [x[left], x[right], y[left], (y[right] - y[left]) / (x[right] - x[left]), 2 * rightward - 1]
    )


def _by_edges(ones: Array, others: Array) -> Array:
    (owner, one), (other_owner, other) = _edges(ones), _edges(others)
    counts = np.bincount(other_owner, minlength=len(others))
    repeats, starts = counts[owner], (np.cumsum(counts) - counts)[owner]
    i = np.repeat(np.arange(len(owner)), repeats)
    j = np.arange(len(i)) + np.repeat(starts - np.cumsum(repeats) + repeats, repeats)
    left, right = np.maximum(one[0][i], other[0][j]), np.minimum(one[1][i], other[1][j])
    spanned = np.flatnonzero(left < right)
    i, left, right, one, other = i[spanned], left[spanned], right[spanned], one[:, i[spanned]], other[:, j[spanned]]

    p, q = (one[2] - other[2] + one[3] * (x - one[0]) - other[3] * (x - other[0]) for x in (left, right))
    ends = np.abs(p) + np.abs(q)
    mean_gap = np.divide(p * p + q * q, ends, out=ends, where=p * q < 0) / 2  # two triangles where the edges cross
    return np.abs(np.bincount(owner[i], one[4] * other[4] * mean_gap * (right - left), len(ones))) / 2
