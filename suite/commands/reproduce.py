"""`curvebench reproduce`."""

import sys
from argparse import Namespace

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
    heading = plan.heading
    if plan.finished:
        print("This run has finished before; its record follows.", file=sys.stderr)
    else:
        print(
            f"{heading.method} on {heading.dataset}, budget {heading.budget}: {plan.recipe.schedule.crops:,} crops on "
            f"{plan.hardware.device.type}, about {duration(plan.expected_seconds())} from the start.\n"
            f"Watch the held-out predictions in {plan.folder / PICTURE}",
            file=sys.stderr,
        )
    print(summarise(execute(plan)))
