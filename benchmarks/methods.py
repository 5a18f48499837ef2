"""Every method's time per image at `quick`, in one run. `--publish` enters it in results/speeds.csv.

It needs no trained weights: a network costs the same whatever they are, and the decoder is given the method's own
targets, so all decode the same words. The methods take turns on each image.
"""

import argparse
import time

import numpy as np
import torch

from curvebench.common.crops import labels_under
from curvebench.common.hardware import channels_last, keep_freed_memory
from curvebench.common.images import image_size
from curvebench.common.inference import restore
from curvebench.suite.figures import enter_figures
from curvebench.suite.plan import Plan
from curvebench.suite.provenance import describe
from curvebench.suite.settings import choices, read_settings
from curvebench.suite.text import aligned

IMAGES = 20


@torch.no_grad()
def seconds_for(plan: Plan, network: torch.nn.Module, number: int) -> tuple[float, float]:
    """In the network, and in decoding, which includes reading."""
    paper, scene = plan.settings.paper, plan.heldout[number % len(plan.heldout)]
    original = image_size(scene.path, scene.as_viewed)
    size, padded = plan.viewing.fitted(original)
    targets, _ = paper.encode(labels_under(scene, np.eye(2, 3) * size[0] / original[0], padded))
    ideal, image = paper.ideal(targets), torch.randn(1, *padded, 3, device=plan.hardware.device).permute(0, 3, 1, 2)
    with plan.hardware.autocast():
        paper.infer(network, image)  # a new size is planned at its first pass
        started = time.perf_counter()
        outputs = paper.infer(network, image)
        inferred = time.perf_counter()
        found = paper.read(network, outputs, paper.decode(ideal, paper.thresholds[2]))
        restore(found, size, original, plan.viewing.rectangles)
    return inferred - started, time.perf_counter() - inferred


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="synth")
    parser.add_argument("--publish", action="store_true")
    arguments = parser.parse_args()
    keep_freed_memory()
    chosen = [f"dataset={arguments.dataset}", "budget=quick", "score=heldout"]
    settings = [read_settings([f"paper={name}", *chosen]) for name in choices("paper")]
    dataset = settings[0].open_dataset()
    plans = [Plan(each, dataset) for each in settings]
    pairs = [(plan, channels_last(plan.settings.paper.network()).to(plan.hardware.device).eval()) for plan in plans]
    times = [[seconds_for(plan, network, number) for plan, network in pairs] for number in range(IMAGES + 1)]
    machine = describe(plans[0].hardware)
    rows = [
        {
            "dataset": arguments.dataset,
            "budget": "quick",
            "method": each.options.paper.title,
            "network_ms": f"{network:.1f}",
            "decoding_ms": f"{decoding:.2f}",
            "device": f"{machine['device']}, {machine['threads']} threads, {machine['precision']}",
        }
        for each, (network, decoding) in zip(settings, 1000 * np.mean(times[1:], axis=0), strict=True)  # 0 warms up
    ]
    print(aligned([list(rows[0]), *(list(row.values()) for row in rows)]))
    if arguments.publish:
        enter_figures("speeds", rows)


if __name__ == "__main__":
    main()
