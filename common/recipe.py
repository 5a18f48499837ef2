"""What decides a stage's result, besides the method, the data and the starting weights."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from curvebench.common.backbone import Backbone
from curvebench.common.crops import Augmentation


@dataclass(frozen=True)
class Schedule:
    """AdamW with a linear warm-up and a linear decay to zero."""

    crops: PositiveInt
    batch: PositiveInt
    warmup: Annotated[float, Field(gt=0, lt=1)]
    """Share of the steps."""
    backbone_rate: NonNegativeFloat
    """The pretrained layers' learning rate, relative to the new layers'."""
    weight_decay: NonNegativeFloat
    clip_norm: PositiveFloat

    @property
    def steps(self) -> int:
        return max(self.crops // self.batch, 1)

    def rate_factor(self, step: int) -> float:
        middle = (step + 0.5) / self.steps
        return min(middle / self.warmup, (1 - middle) / (1 - self.warmup))

    def decay_of(self, parameter: Tensor) -> float:
        """Biases and normalisation layers get no weight decay."""
        return self.weight_decay * (parameter.ndim > 1)

    def optimizer(self, groups: list[dict[str, Any]]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


@dataclass(frozen=True)
class PaperSchedule(Schedule):
    """A paper's own: SGD or Adam with plain L2 decay, at a rate that falls in steps or by a power."""

    momentum: float | None
    """Of SGD; None means Adam."""
    drops: tuple[int, ...]
    """The steps from which the rate is `factor` times what it was."""
    factor: float
    power: float

    def rate_factor(self, step: int) -> float:
        warm = min((step + 1) / max(self.warmup * self.steps, 1), 1)
        return warm * self.factor ** bisect_right(self.drops, step) * (1 - step / self.steps) ** self.power

    def decay_of(self, parameter: Tensor) -> float:
        return self.weight_decay

    def optimizer(self, groups: list[dict[str, Any]]) -> torch.optim.Optimizer:
        if self.momentum is None:
            return torch.optim.Adam(groups, fused=True)
        return torch.optim.SGD(groups, momentum=self.momentum, fused=True)


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    augmentation: Augmentation
    long_side: int
    learning_rate: float
    seed: int


def make_optimizer(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """Each group's `peak` is its rate before scheduling."""
    pretrained = {id(p) for module in network.modules() if isinstance(module, Backbone) for p in module.parameters()}
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            peak = recipe.learning_rate * (recipe.schedule.backbone_rate if id(parameter) in pretrained else 1)
            groups.setdefault((peak, recipe.schedule.decay_of(parameter)), []).append(parameter)
    options = [{"params": group, "peak": peak, "weight_decay": decay} for (peak, decay), group in groups.items()]
    return recipe.schedule.optimizer(options)
