"""EAST's shrunk quadrilaterals and rotated boxes (RBOX), which FOTS builds on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from curvebench.common.annotations import Array, Detection, Polygon, Size, Word
from curvebench.common.geometry import from_top_left, min_area_rectangle
from curvebench.common.nms import Dense, greedy_nms, locality_aware_nms
from curvebench.common.raster import Canvas, Window, fill

STRIDE = 4  # both papers predict at this stride, whatever the budget's
SHRINK = 0.3
ANGLE_WEIGHT = 10
TYPICAL_DISTANCE = 5.0  # cells: what an output of 0 means (ours)
MAX_CANDIDATES = 50_000  # bounds the work on noise; the best stay
MAX_MERGED = 3000


def as_quadrilateral(polygon: Polygon) -> Polygon:
    """A convex quadrilateral stays as it is; any other outline becomes its minimum-area rectangle."""
    if len(polygon) == 4:
        edges = (polygon[[1, 2, 3, 0]] - polygon) @ np.array([1, 1j])
        if ((edges / edges[[3, 0, 1, 2]]).imag > 0).all():
            return from_top_left(polygon)
    return min_area_rectangle(polygon)


def shrink_quadrilateral(quadrilateral: Polygon) -> Polygon:
    """Slide each corner inward along the longer pair of edges, then the shorter, by 0.3 of its shorter edge."""
    corners = (quadrilateral @ np.array([1, 1j])).tolist()
    lengths = [abs(corners[(k + 1) % 4] - corners[k]) for k in range(4)]
    moves = [SHRINK * min(lengths[k], lengths[k - 1]) for k in range(4)]
    for start in (0, 2, 1, 3) if lengths[0] + lengths[2] >= lengths[1] + lengths[3] else (1, 3, 0, 2):
        end = (start + 1) % 4
        along = (corners[end] - corners[start]) / (abs(corners[end] - corners[start]) + 1e-9)
        corners[start] += moves[start] * along
        corners[end] -= moves[end] * along
    return np.array([(corner.real, corner.imag) for corner in corners])


class Core(NamedTuple):
    word: Word
    quadrilateral: Polygon
    window: Window
    cells: Array
    """The mask, in the window, of the shrunk quadrilateral."""


def word_cores(canvas: Canvas) -> list[Core]:
    """A word whose shrunk quadrilateral covers no cell is given up."""
    cores = []
    for word, polygon in zip(canvas.words, canvas.polygons, strict=True):
        quadrilateral = as_quadrilateral(polygon)
        window, cells = fill(shrink_quadrilateral(quadrilateral), canvas.shape)
        if cells.any():
            cores.append(Core(word, quadrilateral, window, cells))
        else:
            canvas.give_up(polygon)
    return cores


def core_weights(cores: Sequence[Core], shape: Size, balance: bool) -> Array:
    """0 off the cores. On them 1, or with `balance` a total of 1 for each word."""
    weights = np.zeros(shape, np.float32)
    for core in cores:
        weights[core.window][core.cells] = 1 / core.cells.sum() if balance else 1
    return weights


def rbox_geometry(points: Array, rectangle: Polygon) -> Array:
    """`(5, points)`: distances to the top, right, bottom and left of a `min_area_rectangle`, and its angle."""
    angle = math.atan2(*(rectangle[1] - rectangle[0])[::-1])
    axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    (left, top), (right, bottom) = axes @ (points - rectangle[0]).T, axes @ (rectangle[2] - points).T
    return np.stack([top, right, bottom, left, np.full(len(points), angle)])


def rbox_corners(points: Array, geometry: Array) -> Array:
    """The inverse of `rbox_geometry`: `(points, 4, 2)` rectangles."""
    top, right, bottom, left, angle = geometry[:, :, None]
    u, v = np.hstack([np.cos(angle), np.sin(angle)]), np.hstack([-np.sin(angle), np.cos(angle)])
    corners = [-left * u - top * v, right * u - top * v, right * u + bottom * v, -left * u + bottom * v]
    return points[:, None] + np.stack(corners, axis=1)


def activate_rbox(raw: Tensor) -> Tensor:
    """A head's `(batch, 5, height, width)` output as positive distances in cells, and an angle within 45 degrees."""
    distances = raw[:, :4].clamp(-5, 5).exp() * TYPICAL_DISTANCE
    return torch.cat([distances, (raw[:, 4:].sigmoid() - 0.5) * (math.pi / 2)], dim=1)


def level_iou_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """Per cell: -log IoU of two level boxes, whose first four channels are the distances to their sides."""

    def area(distances: Tensor) -> Tensor:
        return (distances[:, 0] + distances[:, 2]) * (distances[:, 1] + distances[:, 3])

    shared = area(torch.minimum(predicted[:, :4], true[:, :4]))
    return -((shared + 1e-2) / (area(predicted) + area(true) - shared + 1e-2)).log()


def rbox_losses(predicted: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """Per cell: the IoU loss as if both boxes were level, and 10 (1 - cos) of the angle between them."""
    return level_iou_loss(predicted, true), ANGLE_WEIGHT * (1 - (predicted[:, 4] - true[:, 4]).cos())


def decode_boxes(maps: Array, threshold: float, nms: Dense, nms_threshold: float) -> list[Detection]:
    """`maps` holds the text probability, then either 5 RBOX channels or 8 offsets to the corners, in cells.

    A box's score is the mean probability over its own shrunk core, because NMS's summed scores are unbounded.
    """
    rows, columns = np.nonzero(maps[0] > threshold)
    if len(rows) > MAX_CANDIDATES:
        best = np.sort(np.argpartition(-maps[0, rows, columns], MAX_CANDIDATES)[:MAX_CANDIDATES])
        rows, columns = rows[best], columns[best]
    points, values = np.stack([columns, rows], axis=1) + 0.5, maps[:, rows, columns]
    corners = rbox_corners(points, values[1:]) if len(maps) == 6 else points[:, None] + values[1:].T.reshape(-1, 4, 2)
    if nms == "locality":
        boxes = locality_aware_nms(corners, values[0], nms_threshold, MAX_MERGED)
    else:
        boxes = greedy_nms(list(map(Detection, corners, values[0].tolist())), nms_threshold, nms)[:MAX_MERGED]
    detections = []
    for box in boxes:
        window, core = fill(shrink_quadrilateral(box.polygon), maps.shape[1:])
        detections.append(Detection(box.polygon * STRIDE, float(maps[0][window][core].sum() / max(core.sum(), 1))))
    return detections
