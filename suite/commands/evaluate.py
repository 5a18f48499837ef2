"""`curvebench evaluate`."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from curvebench.common.annotations import Scene
from curvebench.common.errors import UserError
from curvebench.datasets.formats.files import Entry, by_key, image_key
from curvebench.datasets.formats.layout import parse_layout
from curvebench.datasets.formats.read import read_labels, read_predictions
from curvebench.protocols import Evaluator, Score
from curvebench.protocols.evaluator import check_protocol
from curvebench.suite.folders import data_root, home
from curvebench.suite.text import score_table


def main(arguments: Namespace) -> None:
    dataset = None
    if arguments.dataset:
        from curvebench.datasets.opening import Dataset  # --gt needs no catalogue

        dataset = Dataset(arguments.dataset, data_root(), home(), arguments.path, arguments.labels)
    elif arguments.report and not arguments.images:
        raise UserError("--report draws on the images. With --gt, name their folder with --images.")
    own = dataset.protocol if dataset else None
    protocol = arguments.protocol or own or "iou"
    deciding = own if protocol == "all" else check_protocol(protocol)
    truth_layout, layout = (text and parse_layout(text) for text in (arguments.gt_format, arguments.pred_format))

    entries, note = (
        dataset.truth("test") if dataset else (read_labels(arguments.gt, truth_layout, deciding).entries, "")
    )
    names = [entry.image for entry in entries]
    by_key(zip(names, entries, strict=True), arguments.gt or arguments.dataset)
    if all(word.ignored for entry in entries for word in entry.words):
        raise UserError("The ground truth has no text but ignored text, so there is nothing to score.")
    detections, missing = read_predictions(arguments.pred, names, layout, deciding, arguments.order or "xy")

    evaluator = Evaluator([entry.words for entry in entries], detections)
    scores = {name: evaluator.score(name) for name in (evaluator.applicable() if protocol == "all" else [protocol])}
    if evaluator.axes_look_swapped():
        other = "xy" if arguments.order == "yx" else "yx"
        raise UserError(f"The predictions fit far better with x and y exchanged. Pass --order {other}.")

    if arguments.report:
        from curvebench.suite.report import write_report

        scenes = _in_order(dataset.split("test").scenes, names) if dataset else _scenes(entries, arguments.images)
        write_report(arguments.report, arguments.pred.name + (f" ({note})" if note else ""), scenes, detections)
    if missing:
        print(f"{missing} of {len(names)} images have no prediction file, and so no detections.", file=sys.stderr)
    summaries = {name: _summary(score, names, arguments.details) for name, score in scores.items()}
    if arguments.json or arguments.details:
        counts = {"images": len(names), "images_without_file": missing, **({"note": note} if note else {})}
        print(json.dumps(summaries if protocol == "all" else {"protocol": protocol, **summaries[protocol], **counts}))
    else:
        print(f"{len(names)} images" + (f" ({note})" if note else "") + f"\n{score_table(summaries)}")


def _in_order(scenes: Sequence[Scene], names: Sequence[str]) -> list[Scene]:
    keyed = by_key(((scene.name, scene) for scene in scenes), "the dataset")
    return [keyed[image_key(name)] for name in names]


def _scenes(entries: Sequence[Entry], folder: Path) -> Sequence[Scene]:
    from curvebench.datasets.splits import pair_with_images

    return pair_with_images([entry._replace(source=entry.source or entry.image) for entry in entries], folder)


def _summary(score: Score, names: Sequence[str], details: bool) -> dict[str, Any]:
    if not details:
        return score.summary()
    images: list[dict[str, Any]] = [{"tallies": tallies, "matches": []} for tallies in score.tallies.tolist()]
    for image, *pair in score.matches.tolist():
        images[image]["matches"].append(pair)
    return score.summary() | {"per_image": dict(zip(names, images, strict=True))}
