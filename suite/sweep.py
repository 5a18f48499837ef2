"""Many runs: checked and costed first, launched by Hydra, and summed up at the end."""

import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from unittest.mock import patch

import hydra
from hydra.core.override_parser.types import Override, Transformer
from omegaconf import DictConfig

from curvebench.common.errors import UserError
from curvebench.datasets.opening import Dataset
from curvebench.suite.estimate import expected_seconds
from curvebench.suite.folders import home
from curvebench.suite.plan import Plan
from curvebench.suite.record import RECORD, Heading, Record, published_records, read_record
from curvebench.suite.run import execute
from curvebench.suite.settings import CONF, Settings, choices, composed, parse_overrides, read_settings
from curvebench.suite.standings import beside_baselines, standings
from curvebench.suite.text import duration

ERROR = "error.txt"


def expand(overrides: Sequence[str]) -> list[list[str]]:
    """Each run's overrides. The command line replaces what an experiment sweeps under the same name."""
    given = parse_overrides(overrides)
    experiment = [override for override in given if override.key_or_group == "experiment"]
    config = composed(experiment, with_hydra=True)
    if config.baselines and not any(override.key_or_group == "paper" for override in given):
        raise UserError("Name the method to set beside the baselines, as paper=NAME.")
    swept = config.hydra.sweeper.params or {}
    merged = {o.get_key_element(): o for o in [*parse_overrides([f"{k}={v}" for k, v in swept.items()]), *given]}
    return [list(run) for run in product(*map(_values, merged.values()))]


def _values(override: Override) -> list[str]:
    name = override.get_key_element()
    if override.input_line == "paper=glob(*)":
        return [f"paper={paper}" for paper in choices("paper")]
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if not (override.is_choice_sweep() or override.is_range_sweep()):
        raise UserError(f"'{override.input_line}' cannot be swept. List the values, or give a range().")
    return [f"{name}={value}" for value in override.sweep_iterator(Transformer.encode)]


def sweep(overrides: Sequence[str]) -> None:
    launcher = [override for override in overrides if override.lstrip("+").startswith("hydra")]
    composed(parse_overrides(launcher), with_hydra=True)  # a mistake there should get one line too
    datasets: dict[str, Dataset] = {}

    def planned(run: Sequence[str]) -> Plan:
        settings = read_settings(run)
        return Plan(settings, datasets.setdefault(repr(settings.options.dataset), settings.open_dataset()))

    runs = expand([override for override in overrides if override not in launcher])
    own = [planned(run) for run in runs]
    baselines, published = _baselines(list(zip(runs, own, strict=True)), planned)
    plans = {plan.heading.id: plan for plan in own + baselines}
    waiting = [plan for plan in plans.values() if not plan.finished]
    print(
        f"{len(plans)} runs, {len(plans) - len(waiting)} of them finished. "
        f"The rest take about {duration(_expected_seconds(waiting))} here, in turn and from the start.",
        file=sys.stderr,
    )
    if waiting:
        for plan in waiting:
            (plan.folder / ERROR).unlink(missing_ok=True)
        _launch([plan.settings for plan in waiting], launcher)
    failed = [_failure(plan) for plan in plans.values() if not plan.finished]
    print(standings(_records(plans.values()), failed))
    if baselines or published:
        print(f"\n{beside_baselines(_records(own), _records(baselines), published)}")
    if failed:
        raise UserError(f"{len(failed)} of {len(plans)} runs failed. The same command retries only those.")


def _baselines(
    own: Sequence[tuple[list[str], Plan]], planned: Callable[[Sequence[str]], Plan]
) -> tuple[list[Plan], list[Record]]:
    """The baselines that must be trained, and all published methods that are comparable with the runs."""
    own = [(run, plan) for run, plan in own if plan.settings.options.baselines]
    records, trained = published_records() if own else [], {}
    published: dict[str, Record] = {}
    for run, plan in own:
        heading = plan.heading
        if heading.ranking.supervision or heading.started_from or heading.budget == "paper":
            raise UserError("Baselines are compared at a standard budget, under full supervision and without init.")
        alike = [record for record in records if record.ranking.key == heading.ranking.key and not record.variant]
        published |= {record.id: record for record in alike if record.id != heading.id}
        shared = [override for override in run if not override.lstrip("+~").startswith("paper")]
        for name in plan.settings.options.baselines:
            if name not in {record.paper for record in alike}:
                baseline = planned([*shared, f"paper={name}"])
                trained[baseline.heading.id] = baseline
    return [plan for key, plan in trained.items() if all(key != p.heading.id for _, p in own)], [*published.values()]


def _expected_seconds(plans: Sequence[Plan]) -> float:
    """Runs that differ only in decoding train once, and runs that differ only in the seed are timed once."""
    timed: dict[str, float] = {}
    trained = {}
    for plan in plans:
        options = plan.settings.options
        kind = repr((plan.settings.paper.training_switches(), options.budget, options.dataset))
        if kind not in timed:
            timed[kind] = expected_seconds(plan)
        trained[kind, options.seed, options.paper.learning_rate] = timed[kind]
    return sum(trained.values())


def _launch(runs: list[Settings], launcher: list[str]) -> None:
    """Hydra's launcher, local or a cluster's, gets one job for each run."""
    folder = f"hydra.sweep.dir='{home() / 'sweeps'}/${{now:%Y%m%d-%H%M%S}}'"
    arguments = ["curvebench", "-m", f"+job=range({len(runs)})", folder, *launcher]

    def job(config: DictConfig) -> None:
        attempt(runs[config.job])

    # Python 3.14 checks help texts as they are declared, and refuses a lazy one in Hydra 1.3's parser.
    with patch.object(sys, "argv", arguments), patch("argparse.ArgumentParser._check_help"):
        hydra.main(str(CONF), "config", version_base=None)(job)()


def attempt(settings: Settings) -> None:
    """A failure is left in the run's folder for the summary, since the job may be on another machine."""
    plan = Plan(settings, settings.open_dataset())
    print(settings.command, file=sys.stderr)
    try:
        execute(plan)
    except Exception as error:  # the sweep carries on, whatever went wrong in one run
        if not isinstance(error, UserError):
            traceback.print_exc()
        (plan.folder / ERROR).write_text(str(error) if isinstance(error, UserError) else repr(error))


def _records(plans: Iterable[Plan]) -> list[Record]:
    return [read_record(plan.folder / RECORD).record for plan in plans if plan.finished]


def _failure(plan: Plan) -> tuple[Heading, str]:
    error = plan.folder / ERROR
    return plan.heading, error.read_text() if error.exists() else "the job was stopped"
