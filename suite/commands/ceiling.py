"""`curvebench ceiling`."""

import csv
import json
from argparse import Namespace
from typing import Any

from tqdm import tqdm

from curvebench.common.errors import UserError
from curvebench.common.files import replacing
from curvebench.common.inference import round_trip
from curvebench.protocols import Evaluator
from curvebench.suite.folders import RESULTS, checkout
from curvebench.suite.plan import Plan
from curvebench.suite.settings import read_settings
from curvebench.suite.text import percent

CEILINGS = RESULTS / "ceilings.csv"
KEY = ("dataset", "budget", "method")


def main(arguments: Namespace) -> None:
    chosen = [f"paper={arguments.paper}", f"dataset={arguments.dataset}", "budget=quick"]
    settings = read_settings(chosen + arguments.overrides)
    plan = Plan(settings, settings.open_dataset())
    heading = plan.heading
    if arguments.publish and (not checkout() or settings.changed("dataset.", "budget.", "score")):
        raise UserError("Only a test split's ceiling at a standard budget can be published, and only in a checkout.")
    found = [round_trip(settings.paper, scene, plan.viewing) for scene in tqdm(plan.scored, leave=False, disable=None)]
    evaluator = Evaluator([scene.words for scene in plan.scored], found)
    result = {
        "dataset": heading.dataset,
        "budget": heading.budget,
        "method": heading.method,
        "long_side": heading.long_side,
        "f50": evaluator.at_iou(0.5).f,
        "f75": evaluator.at_iou(0.75).f,
        "note": heading.ranking.note,
    }
    if arguments.publish:
        _publish(result)
    note = f" ({heading.ranking.note})" if heading.ranking.note else ""
    print(
        json.dumps(result)
        if arguments.json
        else f"Ceiling of {heading.method} on {heading.ranking.title}{note}, at {heading.long_side} px: "
        f"F {percent(evaluator.at_iou(0.5).f)} at IoU 0.5, {percent(evaluator.at_iou(0.75).f)} at 0.75."
    )


def _publish(result: dict[str, Any]) -> None:
    old = list(csv.DictReader(CEILINGS.read_text().splitlines())) if CEILINGS.exists() else []
    new = {name: round(value, 5) if isinstance(value, float) else value for name, value in result.items()}
    rows = {tuple(row[name] for name in KEY): row for row in [*old, new]}
    with replacing(CEILINGS) as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(result), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[key] for key in sorted(rows))
