"""The choices that follow the machine and not the budget."""

import ctypes
import os
import platform
from dataclasses import dataclass
from typing import Literal

import torch
from torch import nn

from curvebench.common.errors import UserError

TRAINING_BYTES_PER_PIXEL = 3000  # a generous guess at ResNet-50's activations in mixed precision
AVX2_LARGEST_CROP = 320  # px; the two layouts are level here, and at 640 channels-last takes a fifth to a half longer


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool
    workers: int
    """Per device."""
    devices: int = 1

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def layout(self, crop: int) -> torch.memory_format:
        """For training. Without AVX-512, oneDNN is slow at the gradients of large channels-last maps."""
        avx2 = self.device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX2"
        return torch.contiguous_format if avx2 and crop > AVX2_LARGEST_CROP else torch.channels_last

    def part_size(self, batch: int, crop: int) -> int:
        """The crops in one forward pass: a device's share of the batch, cut evenly to fit in half of a GPU's memory."""
        if batch % self.devices:
            raise UserError(f"A batch of {batch} crops cannot be shared evenly among devices={self.devices}.")
        share = batch // self.devices
        if self.device.type != "cuda":
            return share
        fitting = torch.cuda.get_device_properties(self.device).total_memory / 2 / (TRAINING_BYTES_PER_PIXEL * crop**2)
        return max(size for size in range(1, share + 1) if share % size == 0 and size <= max(fitting, 1))


def detect_hardware(
    device: Literal["auto", "cpu", "cuda"] = "auto", workers: int | None = None, devices: int = 1
) -> Hardware:
    """bfloat16 is used only where it is native: emulated, it is slower than float32."""
    if device == "cpu" or (device == "auto" and not torch.cuda.is_available()):
        native = torch.cpu._is_avx512_bf16_supported()
        spare = (os.cpu_count() or 1) > torch.get_num_threads()  # else a worker would only hold up torch's threads
        return Hardware(torch.device("cpu"), native, int(spare) if workers is None else workers, devices)
    if torch.cuda.device_count() < devices:
        found = torch.cuda.device_count()
        raise UserError(f"{devices} CUDA devices were asked for, and torch finds {found}. Lower it, or use device=cpu.")
    workers = min((os.cpu_count() or 1) // devices, 12) if workers is None else workers
    return Hardware(torch.device("cuda", 0), torch.cuda.is_bf16_supported(including_emulation=False), workers, devices)


def laid_out(network: nn.Module, layout: torch.memory_format = torch.channels_last) -> nn.Module:
    return network.to(memory_format=layout)


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's activations back to the kernel, only to fault them in again at the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**30)
