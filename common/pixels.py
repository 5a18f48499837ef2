"""Decoding, caching, warping and normalising images on the training device."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn import functional as F
from torchvision import io

from curvebench.common.annotations import Array, Scene
from curvebench.common.crops import Augmentation, Crop
from curvebench.common.images import opened, read_image

MEAN = np.array([0.485, 0.456, 0.406]) * 255  # ImageNet's
DEVIATION = np.array([0.229, 0.224, 0.225]) * 255
PADDING = 116  # the grey beyond an image's border
UNCHANGED = np.eye(3, 4)
HOST_CACHE_BYTES = 768 * 2**20
DEVICE_CACHE_SHARE = 0.25  # of a GPU's memory


def normalise(pixels: Tensor, colors: Array) -> Tensor:
    """`(batch, height, width, 3)` values in [0, 255] to a channels-last network input.

    The `(batch, 3, 4)` colour maps and the normalisation are folded into one matrix product.
    """
    maps = colors / DEVIATION[:, None]
    maps[:, :, 3] -= MEAN / DEVIATION
    if pixels.device.type == "cpu" and pixels.dtype == torch.uint8:
        result = np.empty(pixels.shape, np.float32)
        for image, matrix, out in zip(pixels.numpy(), maps.astype(np.float32), result, strict=True):
            _recolor(image.ravel(), matrix, out.ravel())
        return torch.from_numpy(result).permute(0, 3, 1, 2)
    folded = torch.from_numpy(maps.transpose(0, 2, 1).astype(np.float32)).to(pixels.device, non_blocking=True)
    with torch.autocast(pixels.device.type, enabled=False):
        flat = torch.baddbmm(folded[:, 3:], pixels.flatten(1, 2).float(), folded[:, :3])
    return flat.view(pixels.shape).permute(0, 3, 1, 2)


@njit(cache=True)
def _recolor(values: Array, matrix: Array, out: Array) -> None:
    """The same product. On a CPU, torch takes 25 times as long over a matrix this narrow."""
    for pixel in range(len(values) // 3):
        for channel in range(3):
            total = np.float32(0)
            for source in range(3):
                total += np.float32(values[3 * pixel + source]) * matrix[channel, source]
            out[3 * pixel + channel] = total + matrix[channel, 3]


def warp_with_opencv(image: Tensor, matrix: Array, side: int) -> Tensor:
    """`(side, side, 3)` from a `(height, width, 3)` uint8 image: the fast way on a CPU."""
    shift = matrix[:, 2] + matrix[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV puts pixel centres at whole numbers
    on_centers = np.column_stack([matrix[:, :2], shift])
    return torch.from_numpy(cv2.warpAffine(image.numpy(), on_centers, (side, side), borderValue=(PADDING,) * 3))


def warp_with_torch(image: Tensor, matrix: Array, side: int) -> Tensor:
    """The same on any device."""
    height, width = image.shape[:2]
    to_unit = np.array([[2 / width, 0, -1], [0, 2 / height, -1]])
    across, down, origin = (to_unit @ np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))).T
    centers = np.arange(side)[:, None] + 0.5
    steps = torch.from_numpy(np.array([centers * across, centers * down + origin], np.float32))
    columns, rows = steps.to(image.device, non_blocking=True)
    centered = image.permute(2, 0, 1)[None] - float(PADDING)
    return F.grid_sample(centered, (columns + rows[:, None])[None], align_corners=False)[0].permute(1, 2, 0) + PADDING


class Renderer:
    """Turns crops into network inputs. Decoded images stay on the device until the cache is full.

    Nothing is evicted: every epoch visits every image once, so replacing entries could not raise the hit rate.
    """

    def __init__(
        self, scenes: Sequence[Scene], augmentation: Augmentation, long_side: int, device: torch.device
    ) -> None:
        self.scenes, self.side, self.device = scenes, augmentation.crop, device
        self.augmentation, self.long_side = augmentation, long_side
        self.cache: dict[int, tuple[Tensor, int]] = {}
        self.room = HOST_CACHE_BYTES
        if device.type == "cuda":
            self.room = int(torch.cuda.get_device_properties(device).total_memory * DEVICE_CACHE_SHARE)

    def _decode(self, scene: Scene) -> Tensor:
        if self.device.type == "cuda" and not scene.as_viewed:
            with opened(scene.path) as header:
                plain_jpeg = header.format == "JPEG" and header.mode == "RGB"
            if plain_jpeg:
                # nvJPEG writes from a stream of its own, into memory that queued work may still be using.
                torch.cuda.current_stream(self.device).synchronize()
                return io.decode_jpeg(io.read_file(str(scene.path)), device=self.device).permute(1, 2, 0)
        return torch.from_numpy(read_image(scene.path, scene.as_viewed)).to(self.device)

    def _image(self, number: int) -> tuple[Tensor, int]:
        """An image, averaged down by the returned factor if it is far larger than any crop shows it."""
        if number in self.cache:
            return self.cache[number]
        image = self._decode(self.scenes[number])
        zoom = self.augmentation.zoom(np.array(image.shape[1::-1]), self.scenes[number].long_side or self.long_side)
        factor = max(min(int(1 / (zoom * max(self.augmentation.scale))), *image.shape[:2]), 1)
        if factor > 1:
            pooled = F.avg_pool2d(image.permute(2, 0, 1)[None].float(), factor)
            image = pooled[0].permute(1, 2, 0).round().byte().contiguous()
        if image.numel() <= self.room:
            self.room -= image.numel()
            self.cache[number] = image, factor
        return image, factor

    def __call__(self, crops: Sequence[Crop]) -> Tensor:
        warp = warp_with_opencv if self.device.type == "cpu" else warp_with_torch
        warped = []
        for crop in crops:
            image, factor = self._image(crop.scene)
            warped.append(warp(image, crop.matrix * (factor, factor, 1), self.side))
        return normalise(torch.stack(warped), np.stack([crop.color for crop in crops]))
