"""How long training steps take, and how much of that the device spends waiting for data."""

import time
from dataclasses import dataclass, field
from typing import Any

import torch


@dataclass
class Stopwatch:
    """Takes three marks in each pass: at its start, when its data are ready, and at its end.

    Python runs ahead of a GPU, so there the marks are events in the GPU's own queue. Setting one waits for nothing.
    """

    on_gpu: bool
    marks: list[Any] = field(default_factory=list)

    def mark(self) -> None:
        self.marks.append(torch.cuda.Event(enable_timing=True) if self.on_gpu else time.perf_counter())
        if self.on_gpu:
            self.marks[-1].record()

    def read(self) -> tuple[float, float]:
        """The seconds of the passes since the last reading, and those of them spent waiting."""
        marks, self.marks = self.marks, []
        if self.on_gpu:
            marks[-1].synchronize()
            marks = [marks[0].elapsed_time(mark) / 1000 for mark in marks]
        starts, ready, ends = (sum(mark - marks[0] for mark in marks[k::3]) for k in range(3))
        return ends - starts, ready - starts
