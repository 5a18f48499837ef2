"""torchvision's RoIAlign, with the same gradient from a sparse matrix product on a CPU.

Its own CPU gradient works out every bilinear weight again for each channel, which takes a fifth of Mask R-CNN's step.
"""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csc_array
from torch import Tensor
from torchvision.ops import roi_align

from curvebench.common.annotations import Array


def align(level: Tensor, rois: Tensor, side: int, stride: int, samples: int) -> Tensor:
    """`(RoIs, channels, side, side)`: each bin is the mean of `samples` by `samples` points of a float32 level."""
    pool = _SparseGradient.apply if level.is_cpu else roi_align
    return pool(level, rois, side, 1 / stride, samples, True)


def _taps(start: Array, end: Array, side: int, samples: int, length: int) -> tuple[Array, Array]:
    """Along one axis, `(RoIs, side, samples, 2)`: the two cells round each point, and their weights."""
    bins, points = np.arange(side, dtype=np.float32)[:, None], np.arange(samples, dtype=np.float32) + 0.5
    start, width = start[:, None, None], ((end - start) / side)[:, None, None]
    places = start + bins * width + points * width / samples
    within = places.clip(0, length - 1)
    low = np.floor(within)
    weights = np.stack([1 - (within - low), within - low], axis=-1) * ((places >= -1) & (places <= length))[..., None]
    return np.stack([low, np.minimum(low + 1, length - 1)], axis=-1).astype(np.int32), weights


class _SparseGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, level: Tensor, rois: Tensor, side: int, scale: float, samples: int, aligned: bool) -> Tensor:
        ctx.arguments = level.shape, rois.numpy(), side, scale, samples
        return roi_align(level, rois, side, scale, samples, aligned)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        """The terms are added in torchvision's order, so with 1, 2 or 4 samples the sums agree to the bit."""
        (batch, channels, height, width), rois, side, scale, samples = ctx.arguments
        left, top, right, bottom = (rois[:, 1:] * scale - 0.5).T
        rows, down = (part[:, :, None, :, None, :, None] for part in _taps(top, bottom, side, samples, height))
        columns, across = (part[:, None, :, None, :, None, :] for part in _taps(left, right, side, samples, width))
        cells = (rois[:, 0].astype(np.int32).reshape(-1, *[1] * 6) * height + rows) * width + columns
        starts = np.arange(0, cells.size + 1, 4 * samples**2, dtype=np.int32)
        entries = (down * across / samples**2).ravel(), cells.ravel(), starts
        spread = csc_array(entries, (batch * height * width, len(starts) - 1))
        total = spread @ gradients[0].permute(0, 2, 3, 1).reshape(-1, channels).numpy()
        return torch.from_numpy(total).view(batch, height, width, channels).permute(0, 3, 1, 2), *[None] * 5
