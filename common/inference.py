"""From a photograph to polygons in its own pixels."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from curvebench.common.annotations import Array, Detection, Scene, Size
from curvebench.common.crops import labels_under
from curvebench.common.geometry import min_area_rectangle, repair
from curvebench.common.hardware import Hardware
from curvebench.common.images import image_size
from curvebench.common.nms import greedy_nms
from curvebench.common.paper import AnyPaper
from curvebench.common.pixels import PADDING, UNCHANGED, normalise

MULTI_SCALE_NMS = 0.3  # IoU above which two scales are taken to have found the same word (ours)


@dataclass(frozen=True)
class Viewing:
    """How images are shown to a network at test, and the form of its answers."""

    long_side: int
    rectangles: bool = False
    """Replace outlines of more than four vertices by minimum-area rectangles, for datasets labelled that way."""
    scales: tuple[float, ...] = (1.0,)
    """Multiples of the size. With several, the detections are pooled by polygon NMS."""
    short_side: int | None = None
    height: int | None = None
    """Further limits on the size, which some papers' recipes set."""
    square: bool = False
    """Stretch both sides to `long_side`."""

    def fitted(self, size: Size, scale: float = 1.0) -> tuple[Size, Size]:
        """An image's size at test, and that size padded to multiples of 32."""
        limits = ((self.long_side, max(size)), (self.short_side, min(size)), (self.height, size[0]))
        wanted, actual = min(((limit, side) for limit, side in limits if limit), key=lambda pair: pair[0] / pair[1])
        sides = (actual, actual) if self.square else size
        height, width = (max(round(side * (wanted * scale) / actual), 1) for side in sides)
        return (height, width), (-(-height // 32) * 32, -(-width // 32) * 32)


def restore(detections: Sequence[Detection], resized: Size, original: Size, rectangles: bool) -> list[Detection]:
    """Simple polygons in the original image, rounded as prediction files store them. Those in the padding go."""
    factor = np.divide(original, resized)[::-1]
    restored = []
    for detection in detections:
        polygon = detection.polygon * factor
        if (polygon.mean(axis=0) > original[::-1]).any():
            continue
        if rectangles and len(polygon) > 4:
            polygon = min_area_rectangle(polygon)
        if (simple := repair(polygon.round(1))) is not None:
            restored.append(replace(detection, polygon=simple.round(1), score=round(detection.score or 0.0, 4)))
    return restored


@dataclass
class Detector:
    """A trained network with its paper. It adds up the time spent in each."""

    paper: AnyPaper
    network: nn.Module
    viewing: Viewing
    hardware: Hardware
    network_seconds: float = 0.0
    decoding_seconds: float = 0.0

    def __call__(self, image: Array, thresholds: Sequence[float]) -> list[list[Detection]]:
        """Detections in an RGB image for each decoding threshold, from one forward pass per scale."""
        found = [self._at_scale(image, scale, thresholds) for scale in self.viewing.scales]
        if len(found) == 1:
            return found[0]
        return [greedy_nms([d for one in scales for d in one], MULTI_SCALE_NMS) for scales in zip(*found, strict=True)]

    @contextmanager
    def showing(self, image: Array, scale: float = 1.0) -> Iterator[tuple[Tensor, Size]]:
        """The network's input, and the image's size within it. Meanwhile the network is set for testing."""
        size, padded = self.viewing.fitted((image.shape[0], image.shape[1]), scale)
        canvas = np.full((1, *padded, 3), PADDING, np.uint8)
        method = cv2.INTER_AREA if size[0] < len(image) else cv2.INTER_LINEAR
        canvas[0, : size[0], : size[1]] = cv2.resize(image, size[::-1], interpolation=method)
        training = [module for module in self.network.modules() if module.training]
        for module in training:
            module.training = False
        with torch.no_grad(), self.hardware.autocast(), torch.compiler.set_stance("force_eager"):
            yield normalise(torch.from_numpy(canvas).to(self.hardware.device), UNCHANGED[None]), size
        for module in training:
            module.training = True

    def _at_scale(self, image: Array, scale: float, thresholds: Sequence[float]) -> list[list[Detection]]:
        original = (image.shape[0], image.shape[1])
        with self.showing(image, scale) as (inputs, size):
            started = time.perf_counter()
            outputs = self.paper.infer(self.network, inputs)
            inferred = time.perf_counter()
            decoded = [self.paper.read(self.network, outputs, self.paper.decode(outputs, t)) for t in thresholds]
        found = [restore(detections, size, original, self.viewing.rectangles) for detections in decoded]
        self.network_seconds += inferred - started
        self.decoding_seconds += time.perf_counter() - inferred
        return found


def ideal_outputs(paper: AnyPaper, scene: Scene, viewing: Viewing) -> object:
    """What a network would give that predicted a scene's targets, at the test size, exactly."""
    original = image_size(scene.path, scene.as_viewed)
    size, padded = viewing.fitted(original)
    matrix = np.eye(2, 3) * np.divide(size, original)[::-1, None]
    return paper.ideal(paper.encode(labels_under(scene, matrix, padded))[0])


def round_trip(paper: AnyPaper, scene: Scene, viewing: Viewing) -> list[Detection]:
    """Encode a scene's true polygons at the test size, and decode nothing but those targets."""
    original = image_size(scene.path, scene.as_viewed)
    found = paper.decode(ideal_outputs(paper, scene, viewing), paper.thresholds[2])
    return restore(found, viewing.fitted(original)[0], original, viewing.rectangles)
