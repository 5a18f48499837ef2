"""From Hydra overrides to one run's checked settings."""

import importlib
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError, create_model

from curvebench.common.backbone import Architecture
from curvebench.common.crops import Augmentation
from curvebench.common.errors import UserError
from curvebench.common.paper import AnyPaper
from curvebench.common.recipe import Schedule
from curvebench.datasets.opening import Dataset
from curvebench.suite.folders import PACKAGES, data_root, home
from curvebench.suite.text import flattened

CONF = PACKAGES / "conf"
GROUPS = ("paper", "dataset", "budget", "experiment")
MACHINE_OPTIONS = {"tracking", "device", "devices", "workers"}
PATH_OPTIONS = ("dataset.path", "dataset.labels", "paper.lexicon")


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
    long_side: Annotated[int, Field(ge=32, le=8192)] | None


class Options(Strict):
    paper: PaperOptions
    dataset: DatasetOptions
    budget: Budget
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    score: Literal["test", "heldout"]
    scales: Annotated[tuple[Annotated[float, Field(gt=0, le=8)], ...], Field(min_length=1)]
    tracking: bool
    device: Literal["auto", "cpu", "cuda"]
    devices: PositiveInt
    workers: NonNegativeInt | None


@dataclass(frozen=True)
class Settings:
    options: Options
    paper: AnyPaper
    changes: dict[str, Any]
    """The options that differ from their group's file, by dotted name."""

    @cached_property
    def config(self) -> dict[str, Any]:
        """What decides the result. Paths are cut to their last part: the files' content is fingerprinted elsewhere."""
        config = self.options.model_dump(mode="json", exclude=MACHINE_OPTIONS)
        for group, _, name in (option.partition(".") for option in PATH_OPTIONS):
            if config[group].get(name):
                config[group][name] = Path(config[group][name]).name
        return config

    def changed(self, *prefixes: str) -> list[str]:
        """The changes under those names, as overrides."""
        values = flattened(self.config)
        return [f"{name}={_spelled(values[name])}" for name in self.changes if name.startswith(prefixes)]

    @property
    def command(self) -> str:
        options = self.options
        chosen = f"paper={options.paper.name} dataset={options.dataset.name} budget={options.budget.name}"
        return f"curvebench reproduce {chosen} {shlex.join([f'seed={options.seed}', *self.changed('')])}"

    def open_dataset(self) -> Dataset:
        chosen = self.options.dataset
        return Dataset(chosen.name, data_root(), home(), chosen.path, chosen.labels, chosen.images)


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def parse_overrides(overrides: Sequence[str]) -> list[Override]:
    """A path is taken as typed, whatever Hydra's grammar would make of its spaces, commas and brackets."""
    parsed = []
    for override in overrides:
        name, equals, value = override.partition("=")
        if not equals:
            raise UserError(f"'{override}' is not an option. Write NAME=VALUE, as in paper=psenet.")
        if name in PATH_OPTIONS and value != "null" and not value.startswith(("'", '"')):
            value = QuotedString(str(Path(value).expanduser()).replace("${", r"\${"), Quote.single).with_quotes()
        try:
            parsed.append(OverridesParser.create().parse_override(f"{name}={value}"))
        except HydraException as error:
            raise UserError(f"Cannot read the option {override}: {str(error).splitlines()[0]}.") from error
    return parsed


def composed(overrides: Sequence[Override], with_hydra: bool = False) -> DictConfig:
    for override in overrides:
        group, value = override.key_or_group, override.value()
        if override.is_sweep_override():
            raise UserError(f"'{override.input_line}' lists several values. Put -m before the options to sweep them.")
        if group in GROUPS and not isinstance(value, dict) and value not in choices(group):
            raise UserError(f"Unknown {group} '{value}'. Choose from: {', '.join(choices(group))}.")
    with _plain_errors(), initialize_config_dir(str(CONF), version_base=None):
        return compose("config", [str(override.input_line) for override in overrides], return_hydra_config=with_hydra)


def read_settings(overrides: Sequence[str]) -> Settings:
    parsed = parse_overrides(overrides)
    named = {o.key_or_group: o.value() for o in parsed if not isinstance(o.value(), dict)}
    if "budget" not in named:
        gpu = named.get("device") != "cpu" and torch.cuda.is_available()
        budget = "demo" if named.get("dataset", "synth") == "synth" else "full" if gpu else "quick"
        parsed += parse_overrides([f"budget={budget}"])
    options = _options(parsed)
    chosen = [o for o in parsed if o.key_or_group in GROUPS[:3] and not isinstance(o.value(), dict)]
    values, defaults = (
        flattened(o.model_dump(exclude={"seed", *MACHINE_OPTIONS})) for o in (options, _options(chosen))
    )
    changes = {name: value for name, value in values.items() if value != defaults.get(name)}
    if fixed := [name for name in changes if name.endswith((".name", ".title", ".version"))]:
        raise UserError(f"{fixed[0]} cannot be changed: a record must name what really ran.")
    method = importlib.import_module(f"curvebench.papers.{options.paper.name}").PAPER
    switches = {**(options.paper.model_extra or {}), "architecture": options.budget.architecture}
    with _plain_errors():
        holder: Any = create_model("Holder", __base__=Strict, paper=(method, ...)).model_validate({"paper": switches})
    return Settings(options, holder.paper, changes)


def _options(overrides: Sequence[Override]) -> Options:
    config = composed(overrides)
    with _plain_errors():
        return Options.model_validate(OmegaConf.to_container(config, resolve=True))


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            raise UserError(f"Unknown option '{name}'. docs/runs.md lists the options.") from error
        raise UserError(f"{name}={first['input']}: {first['msg'].removeprefix('Value error, ')}.") from error
    except (HydraException, OmegaConfBaseException) as error:
        line = str(error).splitlines()[0]
        if line.startswith("Could not override"):
            line = f"Unknown option {line.removeprefix('Could not override ')} docs/runs.md lists the options."
        elif error.__cause__:
            line += f": {str(error.__cause__).splitlines()[0]}."
        raise UserError(line) from error
