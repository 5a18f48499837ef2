"""Each step beside its peer, in one process, on the same images and one thread. It fails if the outputs disagree."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import torch
from peers import whole_step
from peers.contests import Contest, Contests
from timing import best_seconds, options

from curvebench.common.hardware import keep_freed_memory
from curvebench.datasets.opening import Dataset
from curvebench.suite.folders import data_root, home
from curvebench.suite.text import aligned

LEAST_AGREEMENT = 0.6  # the peers round their polygons to whole cells and fill the border, which thickens thin masks


def main() -> int:
    parser = options(__doc__)
    parser.add_argument("--images", type=int, default=40)
    parser.add_argument("--stride", type=int, default=2, help="of our maps (default: 2, as in every standard budget)")
    parser.add_argument("--east", type=Path, help="the dataset.py of SakuraRiven/EAST, which is in no package")
    parser.add_argument("--only", default="", help="the steps whose names match this pattern")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    keep_freed_memory()  # it serves both sides
    scenes = Dataset(arguments.dataset, data_root(), home()).split("train").scenes
    contests = Contests(scenes[:: len(scenes) // arguments.images][: arguments.images], arguments.stride)
    steps: dict[str, Callable[[], Contest]] = {
        "Augmentation to 800 px, first epoch": partial(contests.augmentation, cached=False),
        "Augmentation to 800 px, later epochs": partial(contests.augmentation, cached=True),
        "TextSnake targets": contests.textsnake_targets,
        "PSENet targets": contests.psenet_targets,
        "DBNet targets": contests.dbnet_targets,
        **({"EAST targets": partial(contests.east_targets, arguments.east)} if arguments.east else {}),
        "TextSnake decoding": contests.textsnake_decoding,
        "PSENet decoding": contests.psenet_decoding,
        "Locality-aware NMS": contests.locality_aware_nms,
        "IoU scoring, rectangles": partial(contests.scoring, dense=False),
        "IoU scoring, dense outlines": partial(contests.scoring, dense=True),
    }
    rows, agreed = [["step", "peer", "its ms", "our ms", "ratio", "agreement"]], True

    def add(name: str, peer: str, theirs: float, ours: float, count: int, note: str) -> None:
        rows.append([name, peer, *(f"{1000 * s / count:.2f}" for s in (theirs, ours)), f"{theirs / ours:.1f}x", note])

    for name in (name for name in steps if re.search(arguments.only, name)):
        contest = steps[name]()
        agreement = contest.agreement(contest.theirs(), contest.ours())
        agreed &= agreement >= LEAST_AGREEMENT
        theirs, ours = best_seconds({"theirs": contest.theirs, "ours": contest.ours}, rounds=3).values()
        add(name, contest.peer, theirs, ours, len(contests.scenes), f"{agreement:.3f}, {contest.measure}")
    if re.search(arguments.only, "Whole DBNet step"):
        sides = {"MMOCR": whole_step.mmocr, "docTR": whole_step.doctr, "ours": whole_step.ours}
        jobs = {name: side(contests.scenes) for name, side in sides.items()}
        seconds = best_seconds(jobs | {"float32": whole_step.ours(contests.scenes, in_float32=True)}, rounds=3)
        for peer in ("MMOCR", "docTR"):
            note = f"{seconds[peer] / seconds['float32']:.1f}x with ours in float32"
            add("Whole DBNet step", peer, seconds[peer], seconds["ours"], whole_step.BATCH, note)
    print(aligned(rows))
    return not agreed


if __name__ == "__main__":
    sys.exit(main())
