"""Every method's real training loop, from image files, against the same steps on tensors that are ready.

The bare steps are the network, its losses and the optimiser with its clipping, on the very batches that the loop made.
On a GPU the budget is `full`, and `--compile` also times them compiled, as stages longer than these are.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from timing import options
from torch import nn

from curvebench.common.compiling import compile_for_training
from curvebench.common.hardware import laid_out
from curvebench.common.loader import Batches, Feeder
from curvebench.common.pixels import Renderer
from curvebench.common.recipe import Recipe, make_optimizer
from curvebench.common.training import fit
from curvebench.suite.plan import Plan
from curvebench.suite.run import starting_network
from curvebench.suite.settings import choices, read_settings
from curvebench.suite.text import aligned

STEPS = {"cpu": 20, "cuda": 120}
WARM = 0.25  # of the steps: one epoch, which fills the cache of images


@dataclass
class Clock:
    """An `Observer` that notes how long each step took, without the reviews and their checkpoints.

    After each step it takes one of `turns`, off the clock, so that a drift in the machine's speed hits both alike.
    """

    turns: Iterator[float]
    taken: list[float] = field(default_factory=list)
    seconds: dict[int, float] = field(default_factory=dict)
    last: float = 0.0

    def advanced(self, step: int, values: dict[str, float]) -> None:
        if "reviewed" not in values:
            self.seconds[step - 1] = time.perf_counter() - self.last
        self.taken += islice(self.turns, step - len(self.taken))
        self.last = time.perf_counter()

    def review(self, network: nn.Module) -> dict[str, float]:
        return {"reviewed": 1}


def bare_seconds(plan: Plan, batches: Batches, recipe: Recipe, compiled: bool = False) -> Iterator[float]:
    paper, hardware = plan.settings.paper, plan.hardware
    layout = hardware.layout(recipe.augmentation.crop)
    network = laid_out(starting_network(paper, 0), layout).to(hardware.device).train()
    if compiled:
        compile_for_training(network)
    feed = Feeder(Renderer(batches.scenes, recipe.augmentation, recipe.long_side, hardware.device), layout)
    optimizer = make_optimizer(network, recipe)
    for step in range(recipe.schedule.steps):
        images, targets = feed(batches[step])
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * recipe.schedule.rate_factor(step)
        images[0, 0, 0, 0].item()  # waits for the device
        started = time.perf_counter()
        with hardware.autocast():
            loss = torch.stack(list(paper.losses(network, images, targets).values())).sum()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), recipe.schedule.clip_norm, foreach=True)
        optimizer.step()
        loss.item()
        yield time.perf_counter() - started


def row(plan: Plan, compiled: bool) -> Sequence[str]:
    paper, recipe, steps = plan.settings.paper, plan.courses[0].recipe, STEPS[plan.hardware.device.type]
    size = plan.hardware.part_size(recipe.schedule.batch, recipe.augmentation.crop)
    recipe = replace(recipe, schedule=replace(recipe.schedule, batch=size, crops=steps * size))
    scenes = plan.training[: round(WARM * steps * size)]
    batches = Batches(paper, scenes, recipe.augmentation, recipe.long_side, 0, size)
    bare_steps = bare_seconds(plan, batches, recipe)
    clock = Clock(iter(()) if plan.hardware.workers else bare_steps)  # workers would get ahead during the turns
    with tempfile.TemporaryDirectory() as scratch:
        history = fit(paper, starting_network(paper, 0), scenes, recipe, plan.hardware, Path(scratch, "a.pt"), clock)
    timed = [step for step in clock.seconds if step >= WARM * steps]
    loop, bare = np.mean([clock.seconds[step] for step in timed]), np.take([*clock.taken, *bare_steps], timed).mean()
    gain = f"{bare / np.take(list(bare_seconds(plan, batches, recipe, True)), timed).mean():.2f}x" if compiled else ""
    waiting = history.waiting_seconds / history.seconds
    return [plan.settings.options.paper.name, f"{size / loop:.1f}", f"{bare / loop:.0%}", f"{waiting:.1%}", gain]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("papers", nargs="*", default=choices("paper"))
    arguments = parser.parse_args()
    methods = [
        read_settings([f"paper={name}", f"dataset={arguments.dataset}", "score=heldout"]) for name in arguments.papers
    ]
    dataset = methods[0].open_dataset()
    header = [
        "method",
        "crops a second",
        "of the bare steps",
        "waiting, from the start",
        "compiled" * arguments.compile,
    ]
    print(aligned([header, *(row(Plan(settings, dataset), arguments.compile) for settings in methods)]))


if __name__ == "__main__":
    main()
