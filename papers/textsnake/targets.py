"""The text region, the centre line, and the radius and direction along it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from curvebench.common.geometry import thickness
from curvebench.common.paper import Labels
from curvebench.common.raster import Canvas, centers, fill, paint, project
from curvebench.common.ribbon import long_sides, trim

RUNGS = 16
TYPICAL_HEIGHT, MAX_WEIGHT = 32.0, 4.0  # of `balance`: the height in input pixels that weighs 1 (ours)
MIN_HALF_THICKNESS = 0.75  # cells; a thinner line would break up on the grid


class Targets(NamedTuple):
    region: Tensor
    center_line: Tensor
    geometry: Tensor
    """`(3, height, width)`: the radius in cells, cos and sin; 0 off the centre line."""
    weight: Tensor
    """Of each cell in the losses: 0 on ignored regions."""


def encode(labels: Labels, stride: int, line_thickness: float, end_trim: float, balance: bool) -> tuple[Targets, int]:
    """The line reaches `line_thickness` radii to either side, and stops `end_trim` radii short of each end."""
    canvas = Canvas(labels.words, labels.size, stride)
    region, center_line = np.zeros((2, *canvas.shape), bool)
    geometry = np.zeros((3, *canvas.shape), np.float32)
    weight = np.ones(canvas.shape, np.float32)
    for polygon in canvas.polygons:
        one, other = long_sides(polygon, RUNGS)
        middle = (one + other) / 2
        tangent = np.gradient(middle, axis=0)
        tangent /= np.hypot(*tangent.T)[:, None] + 1e-9
        rung = one - other
        radius = np.abs(rung[:, 0] * tangent[:, 1] - rung[:, 1] * tangent[:, 0]) / 2  # across the line, for italics
        discs = trim(np.column_stack([middle, radius, tangent]), end_trim * radius[0], end_trim * radius[-1])

        axis = np.ascontiguousarray(discs[:, :2])
        across = discs[:, [4, 3]] * (-1, 1) * np.maximum(line_thickness * discs[:, 2:3], MIN_HALF_THICKNESS)
        window, band = fill(np.concatenate([axis + across, (axis - across)[::-1]]), canvas.shape)
        if not band.any():
            canvas.give_up(polygon)
            continue
        places = project(centers(window, band), axis)[1]
        for channel, values in zip(geometry, discs.T[2:], strict=True):
            channel[window][band] = np.interp(places, np.arange(RUNGS), values)
        center_line[window] |= band
        paint(region, polygon, True)
        if balance:
            paint(weight, polygon, min((TYPICAL_HEIGHT / (thickness(polygon) * stride)) ** 1.5, MAX_WEIGHT))
    maps = (region, center_line & region, geometry, weight * canvas.valid)
    return Targets(*map(torch.from_numpy, maps)), canvas.given_up
