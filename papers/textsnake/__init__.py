"""TextSnake (Long et al., ECCV 2018): a word is a chain of discs along its centre line. See README.md."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from curvebench.common.annotations import Array, Detection
from curvebench.common.backbone import Backbone
from curvebench.common.losses import masked_mean, with_hard_negatives
from curvebench.common.necks import MapHead, MergeBranch
from curvebench.common.paper import Labels, Paper
from curvebench.papers.textsnake.decoder import decode
from curvebench.papers.textsnake.targets import Targets, encode

NEGATIVE_RATIO = 3
TYPICAL_RADIUS = 12.0  # input pixels: what an output of 0 means (ours)


@dataclass(frozen=True, kw_only=True)
class TextSnake(Paper[nn.Sequential, Targets, Array]):
    line_thickness: Annotated[float, Field(gt=0, le=1)]
    end_trim: Annotated[float, Field(ge=0)]
    balance_words: bool
    radius_scale: Annotated[float, Field(gt=0, le=4)]

    decoding_switches = ("radius_scale",)

    def encode(self, labels: Labels) -> tuple[Targets, int]:
        return encode(labels, self.architecture.stride, self.line_thickness, self.end_trim, self.balance_words)

    def network(self) -> nn.Sequential:
        backbone, width = Backbone(self.architecture), self.architecture.width
        neck = MergeBranch(backbone.channels, width)
        return nn.Sequential(backbone, neck, MapHead(neck.channels, width, 5, self.architecture.stride))

    def _predict(self, network: nn.Sequential, images: Tensor) -> tuple[Tensor, ...]:
        """Logits of the text region and the centre line, the radius in cells, and the unit direction."""
        region, line, log_radius, cos, sin = network(images).unbind(1)
        radius = log_radius.clamp(-5, 5).exp() * (TYPICAL_RADIUS / self.architecture.stride)
        cos = cos + 1  # start level, and away from the zero vector, where the normalisation is steep
        scale = (cos * cos + sin * sin + 1e-6).rsqrt()
        return region, line, radius, cos * scale, sin * scale

    def losses(self, network: nn.Sequential, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        region, line, radius, cos, sin = self._predict(network, images)
        true_radius, true_cos, true_sin = targets.geometry.unbind(1)
        region_loss = F.binary_cross_entropy_with_logits(region, targets.region.float(), reduction="none")
        line_loss = F.binary_cross_entropy_with_logits(line, targets.center_line.float(), reduction="none")
        mined = with_hard_negatives(region_loss, targets.region, targets.weight > 0, NEGATIVE_RATIO)
        on_line = targets.center_line * targets.weight
        relative = radius / true_radius.clamp(min=0.5)

        def regression(predicted: Tensor, true: Tensor) -> Tensor:
            return masked_mean(F.smooth_l1_loss(predicted, true, reduction="none"), on_line)

        return {
            "region": masked_mean(region_loss, mined * targets.weight),
            "center_line": masked_mean(line_loss, targets.region * targets.weight),
            "radius": regression(relative, torch.ones_like(relative)),
            "cos": regression(cos, true_cos),
            "sin": regression(sin, true_sin),
        }

    def infer(self, network: nn.Sequential, image: Tensor) -> Array:
        region, line, *geometry = self._predict(network, image)
        return torch.cat([region.sigmoid(), line.sigmoid(), *geometry]).cpu().numpy()

    def ideal(self, targets: Targets) -> Array:
        return torch.cat([targets.region[None], targets.center_line[None], targets.geometry]).numpy()

    def decode(self, outputs: Array, threshold: float) -> list[Detection]:
        return decode(outputs, threshold, self.architecture.stride, self.radius_scale)


PAPER = TextSnake
