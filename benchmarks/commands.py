"""Every command from process start to exit, with its peak memory, on a usual input and on ten times that.

The images and labels are a dataset's own, copied into a custom dataset; the records are copies of a published one.
"""

import os
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

from timing import COMMAND, Cost, options, process_cost

from curvebench.common.annotations import Detection, Scene
from curvebench.datasets.formats.lines import format_detections
from curvebench.datasets.opening import Dataset
from curvebench.suite.folders import data_root, home
from curvebench.suite.record import RECORD, published_records, write_record
from curvebench.suite.text import aligned

IMAGES, SCORED_IMAGES, RECORDS, SEEDS = 20, 500, 30, 5
ALONE = {
    "import torch": [sys.executable, "-P", "-c", "import torch"],
    "import numpy, shapely": [sys.executable, "-P", "-c", "import numpy, shapely"],
    "--help": [COMMAND, "--help"],
    "new": [COMMAND, "new", "mine"],
    "check": [COMMAND, "check", "mine"],
}


def lay_out(scenes: Sequence[Scene], count: int, folder: Path, with_images: bool) -> None:
    """Labels, and predictions that are the labels a little shifted."""
    for side in ("data", "found"):
        (folder / side).mkdir(parents=True)
    for number, scene in enumerate(islice(cycle(scenes), count)):
        words = [word.polygon for word in scene.words if len(word.polygon) > 3]
        (folder / f"data/{number}.txt").write_text(format_detections([Detection(word, text="a") for word in words]))
        (folder / f"found/{number}.txt").write_text(format_detections([Detection(word + 2, 0.9) for word in words]))
        if with_images:
            (folder / f"data/{number}{scene.path.suffix}").symlink_to(scene.path)


def copy_records(count: int) -> None:
    record = published_records()[-1]
    ranking = record.ranking.model_copy(update={"key": "copies", "title": "copies"})
    for number in range(count):
        method, seed = divmod(number, SEEDS)
        names = {"id": f"copy{number}", "name": f"copy{number}", "variant": f"copy={method}" if method else ""}
        changes = names | {"seed": seed, "ranking": ranking, "config": record.config | {"copy": method}}
        write_record(record.model_copy(update=changes), home() / "runs" / f"copy{number}" / RECORD)


def sized_costs(scenes: Sequence[Scene], times: int, folder: Path) -> Iterator[tuple[str, Cost]]:
    def cost(*arguments: object, until: str | None = None) -> Cost:
        return process_cost([COMMAND, *arguments], until, folder)

    os.environ["CURVEBENCH_HOME"] = str(folder / "home")
    lay_out(scenes, IMAGES * times, folder, with_images=True)
    lay_out(scenes, SCORED_IMAGES * times, folder / "scored", with_images=False)
    yield f"evaluate, {SCORED_IMAGES} images", cost("evaluate", "--gt", "scored/data", "--pred", "scored/found")
    custom, path = ["dataset.path=data", "budget.long_side=768"], ["--path", "data"]
    yield f"data check, {IMAGES} images", cost("data", "check", "custom", *path)
    yield "data show", cost("data", "show", "custom", *path, "--out", "shown")
    yield "ceiling", cost("ceiling", "--paper", "dbnet", "--dataset", "custom", *custom)
    run = ["reproduce", "paper=dbnet", "dataset=custom", *custom, f"budget.schedule.crops={32 * times}"]
    yield "reproduce, 32 crops", cost(*run)
    yield "reproduce, finished before", cost(*run)
    yield "predict", cost("predict", "dbnet-custom", "data")
    yield "report", cost("report", "dbnet-custom", *path, "--out", "report.html")
    yield "rescore", cost("rescore", "dbnet-custom", *path)
    copy_records(RECORDS * times)
    yield f"compare, {RECORDS} records", cost("compare", "copy0", f"copy{SEEDS}")
    yield "tables", cost("tables", "--mine")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    yield "leaderboard, to its links", cost("leaderboard", "--port", port, until="http://")


def main() -> None:
    scenes = Dataset(options(__doc__).parse_args().dataset, data_root(), home()).split("train").scenes
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        usual, large = (dict(sized_costs(scenes, times, Path(scratch, str(times)))) for times in (1, 10))
        alone = {name: process_cost(arguments, folder=Path(scratch)) for name, arguments in ALONE.items()}
    rows = [["command", "seconds", "MiB", "ten times: seconds", "MiB", "time", "memory"]]
    rows += ([name, f"{cost.seconds:.3f}", f"{cost.mebibytes:.0f}", *[""] * 4] for name, cost in alone.items())
    for name, one in usual.items():
        figures = [text for cost in (one, large[name]) for text in (f"{cost.seconds:.2f}", f"{cost.mebibytes:.0f}")]
        rows.append([name, *figures, *(f"{ten / single:.1f}x" for single, ten in zip(one, large[name], strict=True))])
    print(aligned(rows))
    print(f"--help takes {alone['--help'].seconds / alone['import torch'].seconds:.3f} of importing torch.")


if __name__ == "__main__":
    main()
