"""`curvebench reproduce`."""

import sys
from argparse import Namespace

from curvebench.suite.estimate import expected_seconds
from curvebench.suite.options import PaperBudget
from curvebench.suite.plan import Plan
from curvebench.suite.record import PICTURE
from curvebench.suite.run import execute
from curvebench.suite.settings import read_settings
from curvebench.suite.summary import summarise
from curvebench.suite.sweep import sweep
from curvebench.suite.text import duration


def main(arguments: Namespace) -> None:
    if arguments.multirun or any(option.startswith("+experiment=") for option in arguments.overrides):
        sweep(arguments.overrides)
        return
    settings = read_settings(arguments.overrides)
    plan = Plan(settings, settings.open_dataset())
    if plan.finished:
        print("This run has finished before; its record follows.", file=sys.stderr)
    else:
        _announce(plan)
    print(summarise(execute(plan)))


def _announce(plan: Plan) -> None:
    heading, budget = plan.heading, plan.settings.options.budget
    lines = [
        f"{heading.method} on {heading.dataset}, budget {heading.budget}: "
        f"{sum(course.recipe.schedule.crops for course in plan.courses):,} crops on {plan.hardware.device.type}, "
        f"about {duration(expected_seconds(plan))} from the start."
    ]
    if isinstance(budget, PaperBudget):
        lines.append(f"The recipe is {budget.source}:")
        for name, scenes, recipe in plan.courses:
            lines.append(
                f"- {name}: {recipe.schedule.steps:,} steps of {recipe.schedule.batch} crops, on {len(scenes):,} "
                f"images of {' and '.join(budget.stages[name].datasets)}."
            )
        lines += ["Where it is not followed:", *(f"- {departure}" for departure in budget.departures.values())]
    else:
        lines.append(f"Watch the held-out predictions in {plan.folder / PICTURE}")
    print(*lines, sep="\n", file=sys.stderr)
