"""Plots of a ranking, as PDF for papers and PNG for pages."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from curvebench.suite.comparison import MAX_SHOWN, Entrant, ablation_pairs, difference
from curvebench.suite.figures import milliseconds

COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's
DASHES, MARKERS = ("-", "--", ":"), "os^"
BESIDE: dict[str, Any] = {"frameon": False, "fontsize": 8, "loc": "center left", "bbox_to_anchor": (1, 0.5)}


def ranking_plots(ranking: Sequence[Entrant]) -> Iterator[tuple[str, Figure]]:
    for name, draw in {"iou": _by_iou, "speed": _by_speed, "ablations": _ablations}.items():
        figure = Figure((6.5, 3.6), layout="constrained")
        axes = figure.subplots()
        draw(axes, ranking)
        if axes.has_data():
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(color="0.92")
            axes.set_axisbelow(True)
            figure.suptitle(textwrap.fill(literal(ranking[0].first.ranking.caption), 80), fontsize=9)
            yield name, figure


def literal(text: str) -> str:
    return text.replace("$", r"\$")


def _defaults(ranking: Sequence[Entrant]) -> list[Entrant]:
    return [entrant for entrant in ranking if not entrant.first.variant][:MAX_SHOWN]


def _by_iou(axes: Axes, ranking: Sequence[Entrant]) -> None:
    for k, entrant in enumerate(_defaults(ranking)):
        f = 100 * np.mean([list(run.f_by_iou.values()) for run in entrant.runs], axis=0)
        dash, color = DASHES[k // len(COLORS)], COLORS[k % len(COLORS)]
        axes.plot(list(map(float, entrant.first.f_by_iou)), f, dash, color=color, label=literal(entrant.first.title))
    axes.set(xlabel="IoU threshold", ylabel="F (%)", ylim=(0, None))
    if axes.has_data():
        axes.legend(**BESIDE)


def _by_speed(axes: Axes, ranking: Sequence[Entrant]) -> None:
    protocol = ranking[0].first.ranking.protocol
    for k, entrant in enumerate(_defaults(ranking)):
        if speed := milliseconds(entrant.first):
            x, color = 1000 / (speed.network + speed.decoding), COLORS[k % len(COLORS)]
            axes.plot([x, x], 100 * np.array(entrant.interval(protocol)), color=color, linewidth=1)
            marker = MARKERS[k // len(COLORS)]
            axes.plot(x, 100 * entrant.mean(protocol), marker, color=color, label=literal(entrant.first.title))
            axes.set(xlabel=f"Images per second ({speed.device})", ylabel=f"{protocol} F (%), 95% interval")
    if axes.has_data():
        axes.legend(**BESIDE)


def _ablations(axes: Axes, ranking: Sequence[Entrant]) -> None:
    protocol, pairs = ranking[0].first.ranking.protocol, ablation_pairs(ranking)[:MAX_SHOWN]
    for row, (variant, default) in enumerate(pairs):
        found = difference(variant, default, protocol)
        axes.plot(100 * np.array(found.interval), [row, row], color=COLORS[0])
        axes.plot(100 * found.value, row, "o", color=COLORS[0], mfc="white" if found.verdict == "unresolved" else None)
    if pairs:
        axes.axvline(0, color="0.4", linewidth=0.8)
        axes.set_yticks(range(len(pairs)), [literal(variant.first.method) for variant, _ in pairs], fontsize=8)
        axes.set(
            xlabel=f"Change in {protocol} F, paired 95% interval\n(hollow: unresolved)", ylim=(len(pairs) - 0.5, -0.5)
        )
