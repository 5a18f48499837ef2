"""Progressive scale expansion (the paper's Algorithm 1)."""

import numpy as np
from numba import njit

from curvebench.common.annotations import Array, Detection
from curvebench.common.regions import components, outline, regions

MIN_KERNEL_AREA = 16  # input pixels, as in the authors' code


def decode(maps: Array, threshold: float, stride: int, expand: bool) -> list[Detection]:
    """`maps` are `(n, height, width)` probabilities, from the smallest kernel to the whole text."""
    kernels = maps > threshold
    kernels &= kernels[-1]
    labels = components(kernels[0], max(MIN_KERNEL_AREA // stride**2, 1), connectivity=4)
    if expand:
        labels = expand_scales(labels, kernels[1:])
    return [
        Detection(outline(window, mask) * stride, float(maps[-1][window][mask].mean()))
        for window, mask in regions(labels)
    ]


@njit(cache=True)
def expand_scales(seeds: Array, kernels: Array) -> Array:
    """Grow all labels together, breadth first, into each kernel in turn. The first to reach a cell keeps it."""
    labels = seeds.copy()
    height, width = labels.shape
    queue, length = np.empty(height * width, np.int32), 0
    for cell in np.flatnonzero(labels):
        queue[length] = cell
        length += 1
    for kernel in kernels:
        head = waiting = 0
        while head < length:
            cell = queue[head]
            head += 1
            row, column = divmod(cell, width)
            blocked = False
            for y, x in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if 0 <= y < height and 0 <= x < width and labels[y, x] == 0:
                    if kernel[y, x]:
                        labels[y, x] = labels[row, column]
                        queue[length] = y * width + x
                        length += 1
                    else:
                        blocked = True
            if blocked:  # only cells on a border can grow into the next kernel
                queue[waiting] = cell
                waiting += 1
        length = waiting
    return labels
