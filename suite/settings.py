"""From Hydra overrides to one run's checked settings."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError, create_model
from yaml import YAMLError

from curvebench.common.backbone import Architecture
from curvebench.common.errors import UserError
from curvebench.common.paper import AnyPaper
from curvebench.datasets.opening import Dataset
from curvebench.suite.folders import PACKAGES, data_root, home
from curvebench.suite.methods import method_class, own_methods
from curvebench.suite.options import Options, RecipeOptions, StandardOptions, Strict
from curvebench.suite.text import flattened

CONF = PACKAGES / "conf"
GROUPS = ("paper", "dataset", "budget", "experiment")
MACHINE_OPTIONS = {"tracking", "device", "devices", "workers", "baselines"}
PAPER_PATHS = ("lexicon", "object_images", "object_labels", "videos")
PATH_OPTIONS = ("dataset.path", "dataset.labels", "init", *(f"paper.{name}" for name in PAPER_PATHS))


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
        for group, _, name in (option.rpartition(".") for option in PATH_OPTIONS):
            if (values := config.get(group, config)).get(name):
                values[name] = Path(values[name]).name
        return config

    def changed(self, *prefixes: str) -> list[str]:
        """The changes under those names, as overrides."""
        values = flattened(self.config)
        names = (name for name in self.changes if name.startswith(prefixes))
        return ["++" * name.startswith("budget.stages.") + f"{name}={_spelled(values[name])}" for name in names]

    @property
    def command(self) -> str:
        options = self.options
        chosen = f"paper={options.paper.name} dataset={options.dataset.name} budget={options.budget.name}"
        return f"curvebench reproduce {chosen} {shlex.join([f'seed={options.seed}', *self.changed('')])}"

    def open_dataset(self) -> Dataset:
        chosen = self.options.dataset
        return Dataset(chosen.name, data_root(), home(), chosen.path, chosen.labels, chosen.images)

    def long_side_of(self, dataset: str) -> int | None:
        """Another dataset's test size under this budget."""
        if "budget.long_side" in self.changes:
            return self.options.budget.long_side
        return _options(parse_overrides([f"dataset={dataset}", f"budget={self.options.budget.name}"])).budget.long_side


def choices(group: str) -> list[str]:
    own = own_methods() if group == "paper" else []
    return sorted([*own, *(path.stem for path in (CONF / group).glob("*.yaml"))])


def recipes(paper: str) -> list[str]:
    """The datasets for which a paper's own recipe is on file."""
    return sorted({path.stem for path in (CONF / "recipe" / paper).glob("*.yaml")} - {"base"})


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
    lines = [str(override.input_line) for override in overrides]
    if own_methods():
        lines.append("hydra.searchpath=[file://conf]")
    with _plain_errors(), initialize_config_dir(str(CONF), version_base=None):
        return compose("config", lines, return_hydra_config=with_hydra)


def read_settings(overrides: Sequence[str]) -> Settings:
    parsed = parse_overrides(overrides)
    named = {o.key_or_group: o.value() for o in parsed if not isinstance(o.value(), dict)}
    if "budget" not in named:
        gpu = named.get("device") != "cpu" and torch.cuda.is_available()
        budget = "demo" if named.get("dataset", "synth") == "synth" else "full" if gpu else "quick"
        parsed += parse_overrides([f"budget={budget}"])
    elif named["budget"] == "paper":
        parsed = _own_recipe([o for o in parsed if o.key_or_group in GROUPS[:2]]) + parsed
    options = _options(parsed)
    if options.pretrain == "none" and options.budget.name != "paper":
        raise UserError("pretrain=none applies to budget=paper. No other budget pretrains on text.")
    chosen = [o for o in parsed if o.key_or_group in (*GROUPS[:3], "recipe") and not isinstance(o.value(), dict)]
    values, defaults = (
        flattened(o.model_dump(exclude={"seed", *MACHINE_OPTIONS})) for o in (options, _options(chosen))
    )
    changes = {name: value for name, value in values.items() if value != defaults.get(name)}
    if fixed := [name for name in changes if name.endswith((".name", ".title", ".version", "budget.source"))]:
        raise UserError(f"{fixed[0]} cannot be changed: a record must name what really ran.")
    paper = make_paper(options.paper.name, options.paper.model_extra or {}, options.budget.architecture)
    return Settings(options, paper, changes)


def make_paper(name: str, switches: Mapping[str, Any], architecture: Architecture | Mapping[str, Any]) -> AnyPaper:
    holder: Any = create_model("Holder", __base__=Strict, paper=(method_class(name), ...))
    with _plain_errors():
        return holder.model_validate({"paper": {**switches, "architecture": architecture}}).paper


def _own_recipe(chosen: Sequence[Override]) -> list[Override]:
    config = composed([override for override in chosen if not isinstance(override.value(), dict)])
    paper, dataset = config.paper.name, config.dataset.name
    if dataset not in recipes(paper):
        others = f", only those for {', '.join(recipes(paper))}" if recipes(paper) else ""
        raise UserError(
            f"No recipe of {config.paper.title} for {dataset} could be confirmed{others}. We do not invent one: "
            "use budget=full. docs/recipes.md says what is unknown."
        )
    return parse_overrides([f"+recipe={paper}/{dataset}"])


def _options(overrides: Sequence[Override]) -> Options:
    config = composed(overrides)
    with _plain_errors():
        kind = RecipeOptions if config.budget.name == "paper" else StandardOptions
        return kind.model_validate(OmegaConf.to_container(config, resolve=True))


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
        if first["type"] == "missing":
            raise UserError(f"The option '{name}' has no value. Give it one in its file in conf/.") from error
        if isinstance(first["input"], dict):
            raise UserError(f"{name}: {first['msg'].removeprefix('Value error, ')}.") from error
        raise UserError(f"{name}={first['input']}: {first['msg'].removeprefix('Value error, ')}.") from error
    except YAMLError as error:
        raise UserError(f"Cannot read a config file: {' '.join(str(error).split())}.") from error
    except (HydraException, OmegaConfBaseException) as error:
        line = str(error).splitlines()[0]
        if line.startswith("Could not override"):
            line = f"Unknown option {line.removeprefix('Could not override ')} docs/runs.md lists the options."
        elif error.__cause__:
            line += f": {str(error.__cause__).splitlines()[0]}."
        raise UserError(line) from error
