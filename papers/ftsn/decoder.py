"""Mask voting."""

from collections.abc import Iterator, Sequence

import torch
from torchvision.ops import box_iou

from curvebench.common.annotations import Array
from curvebench.common.two_stage.detector import Candidates
from curvebench.common.two_stage.masks import moved_masks

AGREEING_IOU = 0.5
VOTING_SIDE = 28


def voted_masks(candidates: Candidates, survivors: Sequence[int]) -> Iterator[tuple[Array, Array]]:
    """For each survivor a box and a mask: the mean, weighted by score, of the candidates whose boxes agree with its."""
    boxes, scores, masks = (torch.from_numpy(field).float() for field in candidates)
    for agreeing in box_iou(boxes[list(survivors)], boxes) >= AGREEING_IOU:
        voters, weights = boxes[agreeing], scores[agreeing]
        window = torch.cat([voters[:, :2].amin(0), voters[:, 2:].amax(0)])
        votes = moved_masks(masks[agreeing], voters, window.repeat(len(voters), 1), VOTING_SIDE)
        yield window.double().numpy(), ((votes * weights[:, None, None]).sum(0) / weights.sum()).numpy()
