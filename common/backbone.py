"""The ImageNet backbone that a budget gives to every method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import timm
from pydantic import Field
from torch import Tensor, nn

from curvebench.common.errors import UserError

STRIDES = (4, 8, 16, 32)


@dataclass(frozen=True)
class Architecture:
    """What a budget fixes about every method's network."""

    backbone: str
    """A timm name with its weights' tag."""
    frozen_stride: int
    """Backbone stages up to this stride keep their ImageNet weights and statistics; 0 trains everything."""
    width: Annotated[int, Field(ge=8, multiple_of=8)]
    """Channels of necks and heads."""
    stride: Literal[1, 2, 4]
    """Input pixels per cell of a segmentation map."""


class Backbone(nn.Module):
    """Features at strides 4, 8, 16 and 32. A `dilated` ResNet keeps its last stage at stride 16."""

    def __init__(self, architecture: Architecture, dilated: bool = False) -> None:
        super().__init__()
        self.name, self.held = architecture.backbone, False
        if dilated:
            self.require_resnet("paper.dilated=true")
        self.body = self._create(pretrained=False, **({"output_stride": 16} if dilated else {}))
        stages = self.body.feature_info.info
        reductions = [stage["reduction"] for stage in stages[:-1]] + [stages[-1]["reduction"] * (1 + dilated)]
        self.levels = [max(i for i, reduction in enumerate(reductions) if reduction == s) for s in STRIDES]
        self.channels: list[int] = [stages[level]["num_chs"] for level in self.levels]
        names = [name for name, _ in self.body.named_children()]
        frozen = [s["module"].replace(".", "_") for s in stages if s["reduction"] <= architecture.frozen_stride]
        self.frozen = names[: names.index(frozen[-1]) + 1] if frozen else []
        self.hold(False)

    def hold(self, held: bool) -> None:
        """Fix all weights and statistics, or only those that the budget freezes."""
        self.held = held
        for name, stage in self.body.items():
            stage.requires_grad_(not held and name not in self.frozen)
        self.train(self.training)

    def require_resnet(self, purpose: str) -> None:
        if "resne" not in self.name:
            raise UserError(f"{purpose} needs a ResNet backbone, not {self.name}.")

    def _create(self, **options: Any) -> Any:
        try:
            timm.get_pretrained_cfg(self.name, allow_unregistered=False)
        except RuntimeError as error:
            raise UserError(f"timm has no backbone '{self.name}': {error}") from error
        return timm.create_model(self.name, features_only=True, **options)

    def load_imagenet(self, folder: Path) -> None:
        """Take the weights from `folder/NAME.safetensors` if that exists, and otherwise from the Hugging Face hub."""
        local = folder / f"{self.name}.safetensors"
        try:
            source = self._create(pretrained=True, pretrained_cfg_overlay={"file": local} if local.exists() else None)
        except Exception as error:  # the hub client, its HTTP library and safetensors share no base class
            raise UserError(
                f"Cannot get the ImageNet weights of {self.name} ({type(error).__name__}). Download "
                f"https://huggingface.co/timm/{self.name}/resolve/main/model.safetensors and save it as {local}."
            ) from error
        self.body.load_state_dict(self.body.state_dict() | source.state_dict())  # a paper may have added layers

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name in self.body if self.held else self.frozen:
            self.body[name].eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self.body(images)
        return [features[level] for level in self.levels]
