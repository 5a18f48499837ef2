"""Labelled boxes, and which of them an anchor or a region of interest (RoI) stands for."""

from typing import NamedTuple

import shapely
import torch
from torch import Tensor
from torchvision.models.detection._utils import Matcher
from torchvision.ops import box_area, clip_boxes_to_image

from curvebench.common.annotations import Array, Polygon, Size
from curvebench.common.geometry import largest_outline, repair

BACKGROUND, NEITHER = 0, -1
IGNORED_SHARE = 0.3  # of a box's visible area; the IoU below which an anchor is background can be no larger (ours)
MIN_SIDE = 1.0
PAIRS_AT_ONCE = 2**17  # of a box and a candidate: these stay in the processor's cache


class Targets(NamedTuple):
    boxes: Tensor
    classes: Array
    """Of the boxes: 1 is text, and 0 marks padding."""
    confidences: Tensor
    shapes: Tensor
    """What the paper's `describe` made of each word."""
    ignored: Tensor
    """Boxes round the ignored regions."""
    anchors: Tensor
    """For each anchor, what `assign` gives."""
    text: Tensor
    """A map for papers that segment the whole image too; empty for the others."""


def visible_part(polygon: Polygon, size: Size) -> Polygon | None:
    """The largest piece of a simple polygon within the input, unless that is a sliver."""
    if (polygon < 0).any() or (polygon > size[::-1]).any():
        piece = largest_outline(shapely.polygons(polygon).intersection(shapely.box(0, 0, size[1], size[0])))
        if piece is None or (piece := repair(piece)) is None:
            return None
        polygon = piece
    return polygon if (polygon.max(axis=0) - polygon.min(axis=0) >= MIN_SIDE).all() else None


def intersections(few: Tensor, many: Tensor) -> Tensor:
    """`(few, many)` shared areas. By columns, this is several times faster on a CPU than torchvision's `box_iou`."""
    (left, top, right, bottom), (x0, y0, x1, y1) = few.T[..., None], many.T.contiguous()
    widths = torch.minimum(right, x1).sub_(torch.maximum(left, x0)).clamp_(min=0)
    return widths.mul_(torch.minimum(bottom, y1).sub_(torch.maximum(top, y0)).clamp_(min=0))


def _ious(few: Tensor, many: Tensor) -> Tensor:
    shared = intersections(few, many)
    return shared / (box_area(few)[:, None] + box_area(many) - shared)


def _parts(many: Tensor, few: Tensor) -> tuple[Tensor, ...]:
    return many.split(max(PAIRS_AT_ONCE // len(few), 1024))


def assign(candidates: Tensor, boxes: Tensor, ignored: Tensor, size: Size, matcher: Matcher) -> Tensor:
    """For each candidate the number of its box, counting from 1, or `BACKGROUND`, or `NEITHER`."""
    assigned = torch.full((len(candidates),), BACKGROUND, device=candidates.device)
    if len(ignored):
        covered = torch.cat([intersections(ignored, part).sum(0) for part in _parts(candidates, ignored)])
        assigned.masked_fill_(covered >= IGNORED_SHARE * box_area(clip_boxes_to_image(candidates, size)), NEITHER)
    if len(boxes):
        ious = (_ious(boxes, part) for part in _parts(candidates, boxes))
        by_candidate, by_box = zip(*((part.amax(0), part.amax(1)) for part in ious), strict=True)
        # The matcher would call all the others background, and there are tens of thousands of them.
        least = torch.stack(by_box).amax(0).min().clamp(max=matcher.low_threshold)
        (near,) = torch.where(torch.cat(by_candidate) >= least)
        matches = matcher(_ious(boxes, candidates[near]))
        matched = torch.where(matches >= 0, matches + 1, NEITHER)
        assigned[near] = torch.where(matches == matcher.BELOW_LOW_THRESHOLD, assigned[near], matched)
    return assigned


def within(points: Tensor, boxes: Tensor) -> Tensor:
    """`(boxes, points, 2)` points in units of their box, whose corners become (0, 0) and (1, 1)."""
    return (points - boxes[:, None, :2]) / (boxes[:, None, 2:] - boxes[:, None, :2])


def as_rois(boxes: Tensor) -> Tensor:
    """The boxes of a batch's first image, in the form that torchvision pools: `(image, left, top, right, bottom)`."""
    return torch.nn.functional.pad(boxes, (1, 0))
