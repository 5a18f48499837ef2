"""Every method's time per held-out image, in one run. `--publish` enters it in results/speeds.csv.

A two-stage network's cost depends on its weights, and so does every decoder's. So a method is timed with the weights of
its newest default run at `quick` in the home folder. Without one, the network is untrained and the decoder gets the
method's own targets. The methods take turns on each image.
"""

import time
from dataclasses import replace

import numpy as np
from timing import options

from curvebench.common.annotations import Scene
from curvebench.common.hardware import keep_freed_memory, laid_out
from curvebench.common.images import read_image
from curvebench.common.inference import Detector, ideal_outputs, restore
from curvebench.suite.figures import enter_figures
from curvebench.suite.model import load
from curvebench.suite.plan import Plan
from curvebench.suite.provenance import describe
from curvebench.suite.record import Stored, own_paths, read_records
from curvebench.suite.settings import choices, read_settings
from curvebench.suite.text import aligned


def trained_run(plan: Plan, runs: list[Stored]) -> Stored | None:
    wanted = plan.settings.options.paper.name, plan.dataset.name, "quick", "test", ""
    fitting = [
        s
        for s in runs
        if (s.record.paper, s.record.dataset, s.record.budget, s.record.split, s.record.variant) == wanted
    ]
    return max((s for s in fitting if "=" not in s.record.ranking.title), key=lambda s: s.record.finished, default=None)


def seconds_for(detector: Detector, run: Stored | None, scene: Scene) -> tuple[float, float]:
    """In the network, and in decoding, which includes reading."""
    paper, network, image = detector.paper, detector.network, read_image(scene.path, scene.as_viewed)
    ideal = None if run else ideal_outputs(paper, scene, detector.viewing)
    threshold = run.record.thresholds["decoding"] if run else paper.thresholds[2]
    with detector.showing(image) as (inputs, size):
        started = time.perf_counter()
        outputs = paper.infer(network, inputs)
        inferred = time.perf_counter()
        found = paper.read(network, outputs, paper.decode(outputs if run else ideal, threshold))
        restore(found, size, image.shape[:2], detector.viewing.rectangles)
    return inferred - started, time.perf_counter() - inferred


def main() -> None:
    parser = options(__doc__)
    parser.add_argument(
        "--size", choices=("quick", "full"), default="quick", help="whose test size; the network is quick's"
    )
    parser.add_argument("--images", type=int, default=20)
    parser.add_argument("--publish", action="store_true")
    arguments = parser.parse_args()
    keep_freed_memory()
    chosen = [f"dataset={arguments.dataset}", "budget=quick", "score=heldout"]
    settings = [read_settings([f"paper={name}", *chosen]) for name in choices("paper")]
    dataset, own = settings[0].open_dataset(), read_records(own_paths())
    plans = [Plan(each, dataset) for each in settings]
    viewing = replace(plans[0].viewing, long_side=settings[0].options.dataset.long_side[arguments.size] or 0)
    methods = []
    for plan in plans:
        paper, run = plan.settings.paper, trained_run(plan, own)
        network = load(run.path).detector.network if run else laid_out(paper.network()).to(plan.hardware.device)
        if run or not arguments.publish:
            title = run.record.title if run else f"{plan.settings.options.paper.title} (untrained)"
            methods.append((title, Detector(paper, network, viewing, plan.hardware), run))
    scenes = plans[0].heldout[: arguments.images + 1]
    times = np.mean(
        [[seconds_for(detector, run, scene) for _, detector, run in methods] for scene in scenes][1:], axis=0
    )
    machine = describe(plans[0].hardware)
    rows = [
        {
            "dataset": arguments.dataset,
            "budget": "quick",
            "method": title,
            "network_ms": f"{network:.1f}",
            "decoding_ms": f"{decoding:.2f}",
            "device": f"{machine['device']}, {machine['threads']} threads, {machine['precision']}",
        }
        for (title, _, _), (network, decoding) in zip(methods, 1000 * times, strict=True)
    ]
    shown = (
        [*list(row.values())[2:5], f"{share:.0%}"] for row, share in zip(rows, times[:, 1] / times[:, 0], strict=True)
    )
    print(aligned([[f"method, at {viewing.long_side} px", "network ms", "decoding ms", "share"], *shown]))
    if arguments.publish and arguments.size == "quick":
        enter_figures("speeds", rows)


if __name__ == "__main__":
    main()
