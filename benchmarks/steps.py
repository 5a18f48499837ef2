"""The loader, each method's targets and decoder, each NMS and each protocol, on real images and on ten times as much.

Targets are built on training crops, whose size a budget fixes, so ten times as much is each word ten times over.
Elsewhere it is ten copies of an image side by side, at the test size. The decoders get the method's own targets.
Memory is the peak of Python's and NumPy's allocations.
"""

import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
import torch
from timing import best_seconds, options
from tqdm import tqdm

from curvebench.common.annotations import Detection, Scene, Word
from curvebench.common.crops import draw_crop, labels_under
from curvebench.common.geometry import min_area_rectangle
from curvebench.common.hardware import keep_freed_memory
from curvebench.common.images import image_size
from curvebench.common.nms import Greedy, greedy_nms, locality_aware_nms
from curvebench.common.paper import Labels
from curvebench.common.pixels import Renderer
from curvebench.protocols import Evaluator
from curvebench.suite.plan import Plan
from curvebench.suite.settings import Settings, choices, read_settings
from curvebench.suite.text import aligned

IMAGES = 4
CROPS = 40
COPIES = 30  # of each word, as the candidates of an NMS
Job = Callable[[], object]


def at_test_size(scene: Scene, side: int) -> Labels:
    return labels_under(scene, np.eye(2, 3) * side / max(image_size(scene.path, scene.as_viewed)), (side, side))


def side_by_side(images: Sequence[Labels]) -> Labels:
    height, width = images[0].size
    shifted = (
        replace(word, polygon=word.polygon + np.array([k * width, 0]), characters=None)
        for k, labels in enumerate(images)
        for word in labels.words
    )
    return Labels((height, width * len(images)), list(shifted))


def jittered(words: Sequence[Word]) -> list[Detection]:
    random = np.random.default_rng(0)
    return [Detection(w.polygon + random.normal(0, 1.5, 2), random.random()) for w in words for _ in range(COPIES)]


def each(function: Callable[..., object], inputs: Sequence[object], *arguments: object) -> Job:
    return lambda: [function(one, *arguments) and None for one in inputs]


def jobs(plan: Plan, methods: Sequence[Settings], times: int) -> Iterator[tuple[str, Job]]:
    recipe, scenes = plan.courses[0].recipe, plan.training[:CROPS] * times
    side = recipe.augmentation.crop
    drawn = (draw_crop(plan.training, recipe.augmentation, recipe.long_side, 0, index) for index in range(CROPS))
    crops = [labels_under(plan.training[crop.scene], crop.matrix, (side, side)) for crop in drawn]
    crops = [replace(labels, words=[*labels.words] * times) for labels in crops]

    def load() -> None:
        render = Renderer(scenes, recipe.augmentation, recipe.long_side, torch.device("cpu"))
        for index in range(len(scenes)):
            crop = draw_crop(scenes, recipe.augmentation, recipe.long_side, 0, index)
            labels_under(scenes[crop.scene], crop.matrix, (side, side))
            render([crop])

    yield f"loader, {CROPS} images not yet cached", load
    images = [side_by_side([at_test_size(scene, recipe.long_side)] * times) for scene in scenes[:IMAGES]]
    for settings in methods:
        paper, name = settings.paper, settings.options.paper.name
        yield f"{name} targets, {CROPS} crops", each(paper.encode, crops)
        ideal = [paper.ideal(paper.encode(labels)[0]) for labels in images]
        yield f"{name} decoder, {IMAGES} images", each(paper.decode, ideal, paper.thresholds[2])
    candidates = [jittered(labels.words) for labels in images]
    for kind in get_args(Greedy):
        yield f"{kind} NMS", each(greedy_nms, candidates, 0.3, kind)
    boxes = [np.reshape([min_area_rectangle(word.polygon) for word in image], (-1, 4, 2)) for image in candidates]
    yield "locality-aware NMS", each(lambda quads: locality_aware_nms(quads, np.ones(len(quads)), 0.2, 3000), boxes)
    truth = [labels.words for labels in images]
    found = [[replace(word, text="a") for word in image[::COPIES]] for image in candidates]
    for protocol in Evaluator(truth, found).applicable():
        yield f"protocol {protocol}", partial(lambda name: Evaluator(truth, found).score(name), protocol)


def peak_mebibytes(job: Job) -> float:
    job()
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main() -> None:
    torch.set_num_threads(1)
    keep_freed_memory()
    chosen = [f"dataset={options(__doc__).parse_args().dataset}", "budget=quick", "score=heldout"]
    methods = [read_settings([f"paper={name}", *chosen]) for name in choices("paper")]
    plan = Plan(methods[0], methods[0].open_dataset())
    rows = [["step", "ms", "MiB", "ten times: ms", "MiB", "time"]]
    pairs = zip(jobs(plan, methods, 1), jobs(plan, methods, 10), strict=True)
    for (name, usual), (_, large) in tqdm(pairs, "Timing", leave=False, disable=None, unit="step"):
        peaks = peak_mebibytes(usual), peak_mebibytes(large)
        one, ten = best_seconds({"usual": usual, "large": large}, rounds=5).values()
        figures = (1000 * one, peaks[0], 1000 * ten, peaks[1])
        rows.append([name, *(f"{value:.2f}" for value in figures), f"{ten / one:.1f}x"])
    print(aligned(rows))


if __name__ == "__main__":
    main()
