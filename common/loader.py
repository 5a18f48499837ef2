"""Batches of crops and targets. Workers draw the crops and build the targets; the training process adds the pixels."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from curvebench.common.annotations import Scene
from curvebench.common.crops import Augmentation, Crop, draw_crop, labels_under
from curvebench.common.paper import AnyPaper
from curvebench.common.pixels import Renderer


class Batch(NamedTuple):
    crops: list[Crop]
    targets: Any
    given_up: int
    """Words that the method could not represent."""


def collate[Targets: tuple[Any, ...]](samples: Sequence[Targets]) -> Targets:
    """Stack named tuples field by field, padding first axes with zeros. NumPy fields stay NumPy."""
    fields = []
    for values in zip(*samples, strict=True):
        stacked = pad_sequence([torch.as_tensor(value) for value in values], batch_first=True)
        fields.append(stacked.numpy() if isinstance(values[0], np.ndarray) else stacked)
    return type(samples[0])(*fields)


def on_device[Targets: tuple[Any, ...]](targets: Targets, device: torch.device) -> Targets:
    return type(targets)(*(f.to(device, non_blocking=True) if isinstance(f, torch.Tensor) else f for f in targets))


class Feeder:
    """Puts a batch's pixels and targets on the device. A GPU does so on a second stream, during the step before."""

    def __init__(self, render: Renderer, layout: torch.memory_format) -> None:
        self.render, self.layout = render, layout
        self.stream = torch.cuda.Stream(render.device) if render.device.type == "cuda" else None

    def __call__(self, batch: Batch) -> tuple[torch.Tensor, Any]:
        with nullcontext() if self.stream is None else torch.cuda.stream(self.stream):
            images = self.render(batch.crops).contiguous(memory_format=self.layout)
            targets = on_device(batch.targets, self.render.device)
        if self.stream is not None:
            training = torch.cuda.current_stream(self.render.device)
            training.wait_stream(self.stream)
            for field in (images, *targets):
                if isinstance(field, torch.Tensor):
                    field.record_stream(training)  # or its memory could go to the next batch while still in use
        return images, targets


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    """Batch b holds samples `b * size` onward, and depends on nothing but these fields and b."""

    paper: AnyPaper
    scenes: Sequence[Scene]
    augmentation: Augmentation
    long_side: int
    seed: int
    size: int

    def __getitem__(self, number: int) -> Batch:
        indices = range(number * self.size, (number + 1) * self.size)
        crops = [draw_crop(self.scenes, self.augmentation, self.long_side, self.seed, index) for index in indices]
        shape = (self.augmentation.crop, self.augmentation.crop)
        encoded = [self.paper.encode(labels_under(self.scenes[crop.scene], crop.matrix, shape)) for crop in crops]
        return Batch(crops, collate([targets for targets, _ in encoded]), sum(count for _, count in encoded))
