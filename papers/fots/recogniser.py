"""RoIRotate and the convolutional, recurrent CTC recogniser."""

import string
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from curvebench.common.annotations import Array
from curvebench.common.necks import conv_block

ALPHABET = string.ascii_uppercase + string.digits + string.punctuation  # label 0 is CTC's blank
HEIGHT = 8
MAX_COLUMNS = 128  # longer words are squeezed (ours)
GAP = 6  # empty columns between words on the strip: as far as the six convolutions see
STRIP_MULTIPLE = 256  # few distinct widths, so that convolution kernels are planned once
DROPOUT = 0.1  # ours


def spell(text: str) -> list[int]:
    """Labels of the upper-cased text, or none if it has a character outside the alphabet."""
    labels = [ALPHABET.find(character) + 1 for character in text.upper()]
    return labels if all(labels) else []


def columns_of(boxes: Array) -> Array:
    """The width at which each `(4, 2)` rectangle keeps its aspect ratio at height 8."""
    width, height = np.hypot(*(boxes[:, 1] - boxes[:, 0]).T), np.hypot(*(boxes[:, 3] - boxes[:, 0]).T)
    return np.rint(HEIGHT * width / height.clip(min=1e-6)).clip(1, MAX_COLUMNS).astype(int)


def roi_rotate(features: Tensor, boxes: Array, images: Array) -> tuple[Tensor, Array]:
    """Sample rectangles, in cells and sorted by image, side by side onto one `(1, channels, 8, width)` strip.

    Also returns each one's first column. Padding every word to the longest would triple the convolutions' work.
    """
    columns = columns_of(boxes)
    starts = np.cumsum(columns + GAP) - columns - GAP
    word = np.repeat(np.arange(len(boxes)), columns + GAP)
    across = ((np.arange(len(word)) - starts[word] + 0.5) / columns[word])[:, None]
    down = (np.arange(HEIGHT)[:, None, None] + 0.5) / HEIGHT
    origin, right, bottom = boxes[word, 0], boxes[word, 1], boxes[word, 3]
    points = origin + across * (right - origin) + down * (bottom - origin)
    unit = np.where(across < 1, 2 * points / features.shape[:1:-1] - 1, -9)  # gaps sample outside the map: zeros
    grid = torch.from_numpy(unit).float().to(features.device, non_blocking=True)[None]
    grids = grid.split(np.bincount(images[word], minlength=len(features)).tolist(), dim=2)
    parts = [
        F.grid_sample(maps.float(), part, align_corners=False)
        for maps, part in zip(features.split(1), grids, strict=True)
        if part.numel()
    ]
    return F.pad(torch.cat(parts, dim=3), (0, -len(word) % STRIP_MULTIPLE)), starts


def spacing_loss(scores: Tensor, letters: Array, lengths: Array, columns: Array) -> Tensor:
    """Cross-entropy among the labels other than blank, as if each word's letters were evenly spaced (ours).

    CTC alone stays long on a plateau, where it cannot learn the letters without their places, nor the reverse.
    """
    word = np.repeat(np.arange(len(columns)), columns)
    column = np.arange(len(word)) - (np.cumsum(columns) - columns)[word]
    place = (np.cumsum(lengths) - lengths)[word] + ((column + 0.5) / columns[word] * lengths[word]).astype(int)
    labels = np.full(scores.shape[:2], -1)
    labels[column, word] = letters[place] - 1
    true = torch.from_numpy(labels.ravel()).to(scores.device, non_blocking=True)
    return F.cross_entropy(scores[..., 1:].flatten(0, 1), true, ignore_index=-1)


class Recogniser(nn.Module):
    """Three blocks of two convolutions, each halving the height, and a residual, bidirectional LSTM."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        widths = [inputs, width // 2, width, 2 * width]
        self.blocks = nn.Sequential(
            *(
                nn.Sequential(conv_block(before, after), conv_block(after, after), nn.MaxPool2d((2, 1)))
                for before, after in pairwise(widths)
            )
        )
        self.rightward, self.leftward = nn.LSTM(widths[-1], widths[-1]), nn.LSTM(widths[-1], widths[-1])
        self.classify = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(widths[-1], len(ALPHABET) + 1))

    def forward(self, features: Tensor, boxes: Array, images: Array) -> tuple[Tensor, Array]:
        """`(columns, words, labels)` log-probabilities, and how many columns of each word are real."""
        strip, starts = roi_rotate(features, boxes, images)
        sequence = self.blocks(strip.contiguous(memory_format=torch.channels_last))[0, :, 0].T
        columns = columns_of(boxes)
        # Each word is reversed within its own length, so that neither direction reads padding before it.
        steps = np.minimum(np.arange(columns.max())[:, None], columns - 1)
        mirrored = columns - 1 - steps

        def pick(rows: Tensor, index: Array) -> Tensor:
            return F.embedding(torch.from_numpy(index).to(rows.device, non_blocking=True), rows)

        forward = pick(sequence, starts + steps)
        with torch.autocast(features.device.type, enabled=False):
            rightward = self.rightward(forward.float())[0]
            leftward = self.leftward(pick(sequence, starts + mirrored).float())[0].flatten(0, 1)
            both = forward + rightward + pick(leftward, mirrored * len(boxes) + np.arange(len(boxes)))
            return self.classify(both).log_softmax(dim=2), columns
