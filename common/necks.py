"""Ways to fuse a backbone's levels, and the head that reads a fused map."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def conv_block(inputs: int, outputs: int, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


def upsample(features: Tensor, like: Tensor, mode: str = "nearest") -> Tensor:
    return F.interpolate(features, size=like.shape[-2:], mode=mode)


def concatenate_upsampled(levels: Sequence[Tensor], mode: str = "nearest") -> Tensor:
    """Stack all levels at the resolution of the first."""
    return torch.cat([levels[0], *(upsample(level, levels[0], mode) for level in levels[1:])], dim=1)


def projection(inputs: int, outputs: int, size: int = 1) -> nn.Sequential:
    """A `conv_block` without its ReLU."""
    return nn.Sequential(*list(conv_block(inputs, outputs, size))[:-1])


def top_down(levels: Sequence[Tensor]) -> list[Tensor]:
    """Each level plus all the coarser ones."""
    merged = list(levels)
    for i in reversed(range(len(merged) - 1)):
        merged[i] = merged[i] + upsample(merged[i + 1], merged[i])
    return merged


class Pyramid(nn.Module):
    """A feature pyramid network (FPN): every level at `width` channels."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(projection(inputs, width) for inputs in channels)
        self.smooth = nn.ModuleList(conv_block(width, width) for _ in channels)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        levels = top_down([lateral(level) for lateral, level in zip(self.lateral, features, strict=True)])
        return [smooth(level) for smooth, level in zip(self.smooth, levels, strict=True)]


class Sum(nn.Module):
    """Several levels, each projected to `width` channels, added at the resolution of the first."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(projection(inputs, width) for inputs in channels)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        total, *others = (lateral(level) for lateral, level in zip(self.lateral, features, strict=True))
        for level in others:
            total = total + upsample(level, total, "bilinear")
        return total


class FusedPyramid(nn.Module):
    """An FPN whose four outputs are concatenated, as in PSENet and DBNet. Gives `width` channels."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(conv_block(inputs, width, 1) for inputs in channels)
        self.smooth = nn.ModuleList(conv_block(width, width // 4) for _ in channels)
        self.channels = width

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        levels = top_down([lateral(level) for lateral, level in zip(self.lateral, features, strict=True)])
        return concatenate_upsampled([smooth(level) for smooth, level in zip(self.smooth, levels, strict=True)])


class MergeBranch(nn.Module):
    """EAST's U-shaped merging: upsample, concatenate the next level, 1x1 and 3x3 convolutions, three times over.

    The widths are 2, 1 and 1/2 times `width`.
    """

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        widths = [2 * width, width, width // 2]
        self.merges = nn.ModuleList(
            nn.Sequential(conv_block(deep + skip, merged, 1), conv_block(merged, merged))
            for deep, skip, merged in zip([channels[-1], *widths[:-1]], channels[-2::-1], widths, strict=True)
        )
        self.channels = widths[-1]

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        merged = features[-1]
        for merge, skip in zip(self.merges, features[-2::-1], strict=True):
            merged = merge(torch.cat([upsample(merged, skip, "bilinear"), skip], dim=1))
        return merged


class MapHead(nn.Module):
    """A 3x3 block, then float32 maps at `stride`: each cell at stride 4 predicts its own sub-cells."""

    def __init__(self, inputs: int, hidden: int, maps: int, stride: int) -> None:
        super().__init__()
        self.upscale = 4 // stride
        self.block = conv_block(inputs, hidden)
        self.predict = nn.Conv2d(hidden, maps * self.upscale**2, 1)
        nn.init.normal_(self.predict.weight, std=0.01)
        self.predict.bias = nn.Parameter(torch.zeros(self.predict.out_channels))

    def forward(self, features: Tensor) -> Tensor:
        return F.pixel_shuffle(self.predict(self.block(features)).contiguous(), self.upscale).float()
