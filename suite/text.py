"""Figures and tables as the terminal shows them. It imports nothing, so that `evaluate` starts fast."""

from collections.abc import Mapping, Sequence
from typing import Any


def percent(fraction: float) -> str:
    return f"{100 * fraction:z.1f}"


def interval(bounds: Sequence[float]) -> str:
    return f"[{percent(bounds[0])}, {percent(bounds[1])}]"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds > 72 * 3600:
        return f"{seconds / 86400:,.0f} days"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def score_table(scores: Mapping[str, Mapping[str, Any]]) -> str:
    """`scores` maps each protocol to its `Score.summary()`."""
    rows = [["protocol", "precision [95%]", "recall [95%]", "F [95%]", "AP"]]
    for name, score in scores.items():
        measures = [f"{percent(score[m])} {interval(score['intervals'][m])}" for m in ("precision", "recall", "f")]
        rows.append([name, *measures, "" if score.get("ap") is None else percent(score["ap"])])
    return aligned(rows if any(row[-1] for row in rows[1:]) else [row[:-1] for row in rows])


def flattened(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested dictionaries by dotted name."""
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return flat
