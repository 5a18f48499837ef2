"""A word's mask, always in a window of its own and never as a whole image."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torchvision.ops import roi_align

from curvebench.common.annotations import Array, Polygon
from curvebench.common.geometry import bounds, repair
from curvebench.common.raster import paint
from curvebench.common.regions import outline
from curvebench.common.two_stage.boxes import within

STORED_SIDE = 56
TRACED_SIDES = (28, 112)  # a mask is traced at its box's size in pixels, within these bounds (ours)


def word_mask(polygon: Polygon) -> Array:
    """The polygon, filled on a square grid that is stretched over its box."""
    box, mask = bounds(polygon), np.zeros((STORED_SIDE, STORED_SIDE), bool)
    paint(mask, (polygon - box[:2]) / (box[2:] - box[:2]) * STORED_SIDE, True)
    return mask


def moved_masks(masks: Tensor, boxes: Tensor, onto: Tensor, side: int) -> Tensor:
    """Resample each mask, which lies over its box, on a `side` by `side` grid over another box."""
    windows = within(onto.view(-1, 2, 2), boxes).flatten(1) * masks.shape[-1]
    numbers = torch.arange(len(masks), device=masks.device)[:, None]
    return roi_align(masks[:, None].float(), torch.cat([numbers, windows], dim=1), side, 1.0, 2, True)[:, 0]


def mask_outline(box: Array, probability: Array, threshold: float) -> Polygon | None:
    """The border of the mask's largest piece. The other pieces would only be false alarms."""
    extent = box[2:] - box[:2]
    width, height = (min(max(round(side), TRACED_SIDES[0]), TRACED_SIDES[1]) for side in extent.tolist())
    mask = cv2.resize(probability, (width, height)) > threshold
    if not mask.any():
        return None
    return repair(outline((slice(0, height), slice(0, width)), mask) * (extent / (width, height)) + box[:2])
