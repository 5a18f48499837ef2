"""The options of a run, as `conf/` spells them, and the values that each may take."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from curvebench.common.backbone import Architecture
from curvebench.common.crops import Augmentation, PaperAugmentation
from curvebench.common.recipe import PaperSchedule, Schedule

Side = Annotated[int, Field(ge=32, le=8192)]
Share = Annotated[float, Field(ge=0, le=1)]


class Strict(BaseModel, extra="forbid", allow_inf_nan=False):
    pass


class PaperOptions(BaseModel, extra="allow", allow_inf_nan=False):
    """The extra fields are the paper's switches."""

    name: str
    title: str
    learning_rate: PositiveFloat


class DatasetOptions(Strict):
    name: str
    long_side: dict[str, int | None] = Field(exclude=True)
    path: Path | None = None
    labels: Path | None = None
    images: Annotated[int, Field(ge=2)] | None = None


class Budget(Strict):
    name: str
    version: int
    architecture: Architecture
    schedule: Schedule
    augmentation: Augmentation
    long_side: Side | None


class Stage(Strict):
    """One stage of a paper's own recipe. Its length is in `steps`, or else in `epochs`."""

    datasets: list[str]
    """Their training splits are pooled."""
    pretraining: bool = False
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    batch: PositiveInt
    rate: PositiveFloat = 1.0
    """Relative to `paper.learning_rate`."""
    backbone_rate: NonNegativeFloat = 1.0
    momentum: Share | None = None
    """Of SGD; without it the optimiser is Adam."""
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat = 1e9
    warmup_steps: NonNegativeInt = 0
    drops: list[PositiveFloat] = []
    """When the rate falls by `factor`, in the unit of the stage's length."""
    drop_every: PositiveInt | None = None
    """The same, at this many steps apart."""
    factor: Share = 0.1
    power: NonNegativeFloat = 0.0
    augmentation: PaperAugmentation

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if not (self.steps or self.epochs):
            raise ValueError("a stage needs steps or epochs")
        return self

    def schedule(self, images: int) -> PaperSchedule:
        unit = 1 if self.steps else images / self.batch
        steps = max(round((self.steps or self.epochs or 0) * unit), 1)
        regular = range(self.drop_every, steps, self.drop_every) if self.drop_every else ()
        drops = tuple(sorted([*(round(drop * unit) for drop in self.drops), *regular]))
        shared = self.model_dump(
            include={"batch", "backbone_rate", "weight_decay", "clip_norm", "momentum", "factor", "power"}
        )
        return PaperSchedule(crops=steps * self.batch, warmup=self.warmup_steps / steps, drops=drops, **shared)


class PaperBudget(Strict):
    """A paper's own recipe for one dataset."""

    name: Literal["paper"]
    version: int
    source: str
    """Whose recipe this is."""
    departures: dict[str, str]
    """What could not be confirmed or could not be followed, and what stands in for it."""
    architecture: Architecture
    stages: dict[str, Stage]
    long_side: Side
    short_side: Side | None
    height: Side | None
    square: bool
    decoding: float
    min_score: Share


class Options(Strict):
    paper: PaperOptions
    dataset: DatasetOptions
    budget: Budget | PaperBudget
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    score: Literal["test", "heldout"]
    scales: Annotated[tuple[Annotated[float, Field(gt=0, le=8)], ...], Field(min_length=1)]
    pretrain: Literal["recipe", "none"]
    init: str | None
    tracking: bool
    device: Literal["auto", "cpu", "cuda"]
    devices: PositiveInt
    workers: NonNegativeInt | None
    baselines: list[str]
    per_budget: dict[str, dict[str, int]] = Field(exclude=True)


class StandardOptions(Options):
    budget: Budget


class RecipeOptions(Options):
    budget: PaperBudget
