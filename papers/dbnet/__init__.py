"""DBNet (Liao et al., AAAI 2020): segment shrunk text through a soft threshold, then grow it back. See README.md."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from curvebench.common.annotations import Array, Detection
from curvebench.common.geometry import offsets, shrink_distance
from curvebench.common.losses import dice_loss, masked_mean, with_hard_negatives
from curvebench.common.paper import Labels, Paper
from curvebench.common.raster import Canvas, centers, fill, paint, to_border
from curvebench.papers.dbnet.decoder import decode
from curvebench.papers.dbnet.network import Network

SHRINK_RATIO = 0.4
THRESHOLD_RANGE = (0.3, 0.7)
STEEPNESS = 50  # the paper's k
NEGATIVE_RATIO = 3
PROBABILITY_WEIGHT, THRESHOLD_WEIGHT = 5, 10  # the authors' code


class Targets(NamedTuple):
    shrunk: Tensor
    threshold: Tensor
    near_text: Tensor
    """Where the threshold is supervised: inside each word grown by its shrink distance."""
    valid: Tensor


@dataclass(frozen=True, kw_only=True)
class DBNet(Paper[Network, Targets, Array]):
    differentiable: bool
    supervise_threshold: bool
    deformable: bool
    head_share: Annotated[float, Field(ge=0.125, le=1)]
    grow_ratio: Annotated[float, Field(ge=0, le=10)]

    decoding_switches = ("grow_ratio",)

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        canvas = Canvas(labels.words, labels.size, self.architecture.stride)
        shrunk, near_text = np.zeros((2, *canvas.shape), bool)
        closeness = np.zeros(canvas.shape, np.float32)
        for polygon in canvas.polygons:
            distance = shrink_distance(polygon, SHRINK_RATIO)
            (kernel,) = offsets(polygon, [-distance])
            if kernel is None or not paint(shrunk, kernel, True):
                canvas.give_up(polygon)
                continue
            window, inside = fill(polygon, canvas.shape, margin=distance)
            gaps = to_border(centers(window, np.ones_like(inside)), polygon)
            near = 1 - np.hypot(*gaps.T).reshape(inside.shape) / distance
            closeness[window] = np.maximum(closeness[window], near)
            near_text[window] |= inside | (near > 0)
        low, high = THRESHOLD_RANGE
        maps = (shrunk, low + (high - low) * closeness, near_text, canvas.valid)
        return Targets(*map(torch.from_numpy, maps)), canvas.given_up

    def network(self) -> Network:
        hidden = round(self.head_share * self.architecture.width)
        return Network(self.architecture, hidden, self.differentiable, self.deformable)

    def losses(self, network: Network, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        features = network.features(images)
        logits = network.probability(features)[:, 0]
        entropy = F.binary_cross_entropy_with_logits(logits, targets.shrunk.float(), reduction="none")
        mined = with_hard_negatives(entropy, targets.shrunk, targets.valid, NEGATIVE_RATIO)
        losses = {"probability": PROBABILITY_WEIGHT * masked_mean(entropy, mined)}
        if network.threshold is not None:
            threshold = network.threshold(features)[:, 0].sigmoid()
            binary = (STEEPNESS * (logits.sigmoid() - threshold)).sigmoid()  # equation 2
            losses["binary"] = dice_loss(*(maps.flatten(0, 1) for maps in (binary, targets.shrunk, targets.valid)))
            if self.supervise_threshold:
                error = (threshold - targets.threshold).abs()
                losses["threshold"] = THRESHOLD_WEIGHT * masked_mean(error, targets.near_text & targets.valid)
        return losses

    def infer(self, network: Network, image: Tensor) -> Array:
        return network.probability(network.features(image))[0, 0].sigmoid().cpu().numpy()

    def ideal(self, targets: Targets) -> Array:
        return targets.shrunk.float().numpy()

    def decode(self, outputs: Array, threshold: float) -> list[Detection]:
        return decode(outputs, threshold, self.architecture.stride, self.grow_ratio)


PAPER = DBNet
