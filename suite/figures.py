"""The figures in `results/` that come from no run: published scores, ceilings and speeds."""

import csv
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from curvebench.common.files import replacing
from curvebench.suite.folders import RESULTS
from curvebench.suite.record import Record


class Speed(NamedTuple):
    network: float
    decoding: float
    device: str


@cache
def read_figures(name: str) -> list[dict[str, str]]:
    path = RESULTS / f"{name}.csv"
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines())) if path.exists() else []


def enter_figures(name: str, new: Sequence[Mapping[str, object]]) -> None:
    """Add rows, or replace those of the same dataset, budget and method."""
    rows = {(row["dataset"], row["budget"], row["method"]): row for row in [*read_figures(name), *new]}
    with replacing(RESULTS / f"{name}.csv") as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(new[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[key] for key in sorted(rows, key=str))
    read_figures.cache_clear()


def reported(paper: str, dataset: str) -> list[dict[str, str]]:
    """The paper's own published scores on a dataset, or else those that others have published for it."""
    rows = [row for row in read_figures("reported") if (row["method"], row["dataset"]) == (paper, dataset) and row["f"]]
    return [row for row in rows if "paper" in row["variant"]] or rows


def milliseconds(record: Record) -> Speed | None:
    """From the one benchmark of all methods, never from a training run's own timings."""
    for row in read_figures("speeds"):
        same = (row["dataset"], row["budget"], row["method"]) == (record.dataset, record.budget, record.method)
        if same and "=" not in record.ranking.title:
            return Speed(float(row["network_ms"]), float(row["decoding_ms"]), row["device"])
    return None
