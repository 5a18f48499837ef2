"""Loss terms that several papers use. All are 0 on an empty mask, and none waits for the device."""

import numpy as np
import torch
from torch import Tensor

MIN_NEGATIVE_SHARE = 0.01  # ours


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of `values` under a boolean mask, or under weights, of the same shape."""
    return (values * mask).sum() / mask.sum().clamp(min=1)


def dice_loss(predicted: Tensor, true: Tensor, mask: Tensor) -> Tensor:
    """1 - 2 sum(PG) / (sum(P^2) + sum(G^2)) over the last two axes, averaged over the others. `true` is boolean."""
    predicted, true = predicted * mask, (true & mask).float()
    overlap = (predicted * true).sum((-2, -1))
    total = (predicted * predicted).sum((-2, -1)) + true.sum((-2, -1))
    return (1 - (2 * overlap + 1e-3) / (total + 1e-3)).mean()


@torch.no_grad()
def hardest(difficulty: Tensor, candidates: Tensor, count: Tensor | int) -> Tensor:
    """Per image, the mask of the `count` candidates with the highest non-negative difficulty; all, if there are fewer.

    Maps are `(batch, height, width)`, and `count` is one number or `(batch,)`. Ties at the cut are all taken.
    """
    flat = torch.where(candidates, difficulty, -1.0).flatten(1)
    # NumPy's vectorised sort is some twenty times faster than torch's on a CPU.
    ranked = flat.sort().values if flat.is_cuda else torch.from_numpy(np.sort(flat.numpy()))
    wanted = torch.zeros(len(flat), dtype=torch.long, device=flat.device) + count
    cut = ranked.gather(1, (flat.shape[1] - wanted).clamp(0, flat.shape[1] - 1)[:, None])
    return ((flat >= cut) & (wanted > 0)[:, None]).view_as(candidates) & candidates


def with_hard_negatives(difficulty: Tensor, positive: Tensor, valid: Tensor, ratio: float) -> Tensor:
    """Online hard example mining: the valid positives, and `ratio` times as many of the hardest valid negatives.

    An image keeps at least `MIN_NEGATIVE_SHARE` of its cells, so one with little or no text still teaches.
    """
    positive, negative = positive & valid, ~positive & valid
    floor = max(round(MIN_NEGATIVE_SHARE * valid[0].numel()), 1)
    return positive | hardest(difficulty, negative, (positive.sum((1, 2)) * ratio).long().clamp(min=floor))
