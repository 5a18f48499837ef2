"""The choices that follow the machine and not the budget."""

import ctypes
import os
import platform
from dataclasses import dataclass
from typing import Literal

import torch

from curvebench.common.errors import UserError

TRAINING_BYTES_PER_PIXEL = 3000  # a generous guess at ResNet-50's activations in mixed precision


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool
    workers: int

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def accumulation(self, batch: int, crop: int) -> int:
        """Into how many equal parts a batch must be cut to fit in half of a GPU's memory."""
        if self.device.type != "cuda":
            return 1
        fitting = torch.cuda.get_device_properties(self.device).total_memory / 2 / (TRAINING_BYTES_PER_PIXEL * crop**2)
        return next((parts for parts in range(1, batch) if batch % parts == 0 and batch / parts <= fitting), batch)


def detect_hardware(device: Literal["auto", "cpu", "cuda"] = "auto", workers: int | None = None) -> Hardware:
    """bfloat16 is used only where it is native: emulated, it is slower than float32."""
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("device=cuda was asked for, but torch finds no CUDA device. Use device=cpu.")
    if device != "cpu" and torch.cuda.is_available():
        workers = min(os.cpu_count() or 1, 12) if workers is None else workers
        return Hardware(torch.device("cuda", 0), torch.cuda.is_bf16_supported(including_emulation=False), workers)
    return Hardware(torch.device("cpu"), torch.cpu._is_avx512_bf16_supported(), 1 if workers is None else workers)


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's activations back to the kernel, only to fault them in again at the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**30)
