"""starter: segment each word's core, and regress how far to grow it. See README.md."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from curvebench.common.annotations import Array, Detection
from curvebench.common.backbone import Backbone
from curvebench.common.geometry import offsets, simplify, thickness
from curvebench.common.losses import dice_loss, masked_mean
from curvebench.common.necks import FusedPyramid, MapHead
from curvebench.common.paper import Labels, Paper
from curvebench.common.raster import Canvas, paint
from curvebench.common.regions import components, outline, regions

MIN_CELLS = 4


class Targets(NamedTuple):
    """One image's. In `losses`, each field has a batch axis in front."""

    core: Tensor
    log_margin: Tensor
    """On a core: the log of its distance to the word's border, in cells."""
    valid: Tensor
    """False on ignored regions."""


@dataclass(frozen=True, kw_only=True)
class Method(Paper[nn.Module, Targets, Array]):
    # The switches. Their values are in conf/paper/starter.yaml, and `paper.shrink=0.2` overrides one.
    shrink: float

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        """One crop's targets, and how many words could not be represented."""
        canvas = Canvas(labels.words, labels.size, self.architecture.stride)
        margins = np.zeros(canvas.shape, np.float32)
        for polygon in canvas.polygons:
            margin = self.shrink * thickness(polygon)
            (core,) = offsets(polygon, [-margin])
            if core is None or not paint(margins, core, margin):
                canvas.give_up(polygon)
        maps = margins > 0, np.log(margins.clip(min=1e-3)), canvas.valid
        return Targets(*map(torch.from_numpy, maps)), canvas.given_up

    def network(self) -> nn.Module:
        """The budget sets the backbone, the width and the stride, so that the comparison is fair."""
        backbone, width = Backbone(self.architecture), self.architecture.width
        head = MapHead(width, width, 2, self.architecture.stride)
        return nn.Sequential(backbone, FusedPyramid(backbone.channels, width), head)

    def losses(self, network: nn.Module, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        """Named scalars, whose sum is minimised. None may learn from an ignored region."""
        logits, log_margin = network(images).unbind(1)
        whole_batch = (maps.flatten(0, 1) for maps in (logits.sigmoid(), targets.core, targets.valid))
        return {
            "core": dice_loss(*whole_batch),
            "margin": masked_mean((log_margin - targets.log_margin).abs(), targets.core & targets.valid),
        }

    def infer(self, network: nn.Module, image: Tensor) -> Array:
        """One image's outputs, for `decode`."""
        logits, log_margin = network(image)[0]
        return torch.stack([logits.sigmoid(), log_margin]).cpu().numpy()

    def ideal(self, targets: Targets) -> Array:
        """What `infer` would give if the network were perfect. `curvebench ceiling` decodes this."""
        return torch.stack([targets.core.float(), targets.log_margin]).numpy()

    def decode(self, outputs: Array, threshold: float) -> list[Detection]:
        """Polygons in the input's pixels. The threshold is picked on held-out images, from the config's five."""
        (probability, log_margin), detections = outputs, []
        for window, cells in regions(components(probability > threshold, MIN_CELLS)):
            margin = np.exp(log_margin[window][cells].mean().clip(max=6))
            (grown,) = offsets(outline(window, cells), [float(margin)])
            if grown is not None:
                score = float(probability[window][cells].mean())
                detections.append(Detection(simplify(grown, 0.25) * self.architecture.stride, score))
        return detections


PAPER = Method
