"""`curvebench ceiling`."""

import json
from argparse import Namespace

from tqdm import tqdm

from curvebench.common.errors import UserError
from curvebench.common.inference import round_trip
from curvebench.protocols import Evaluator
from curvebench.suite.figures import enter_figures
from curvebench.suite.folders import checkout
from curvebench.suite.plan import Plan
from curvebench.suite.settings import read_settings
from curvebench.suite.text import percent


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
        enter_figures("ceilings", [result | {name: f"{result[name]:.5f}" for name in ("f50", "f75")}])
    print(
        json.dumps(result)
        if arguments.json
        else f"Ceiling of {heading.method} on {heading.ranking.caption}, at {heading.long_side} px: "
        f"F {percent(evaluator.at_iou(0.5).f)} at IoU 0.5, {percent(evaluator.at_iou(0.75).f)} at 0.75."
    )
