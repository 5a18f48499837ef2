"""The same photographs under every method."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from curvebench.datasets.splits import set_aside
from curvebench.suite.drawing import overlay
from curvebench.suite.plots import MAX_SHOWN, literal
from curvebench.suite.record import Stored
from curvebench.suite.reopening import scored_scenes
from curvebench.suite.scoring import load_predictions

PHOTOGRAPHS, INCHES = 4, 2.2


def strip(runs: Sequence[Stored]) -> Figure:
    """A column for each run of one ranking. The images are drawn by a hash of their names, never by their scores."""
    runs, scenes = runs[:MAX_SHOWN], scored_scenes(runs[0].record, None, None)
    _, shown = set_aside([scene for scene in scenes if not all(w.ignored for w in scene.words)], PHOTOGRAPHS, "strip")
    shapes = [np.divide(*overlay(scene).shape[:2]) for scene in shown]
    figure = Figure((INCHES * len(runs), INCHES * sum(shapes) + 0.6), layout="constrained")
    grid = figure.subplots(len(shown), len(runs), squeeze=False, height_ratios=shapes)
    for column, stored in zip(grid.T, runs, strict=True):
        found = dict(zip(scenes, load_predictions(stored.predictions, scenes), strict=True))
        column[0].set_title(literal(stored.record.method), fontsize=9)
        for axes, scene in zip(column, shown, strict=True):
            axes.imshow(overlay(scene, found[scene]))
            axes.set_axis_off()
    caption = f"{literal(runs[0].record.ranking.caption)}. Labels are green, and detections pink."
    figure.supxlabel(textwrap.fill(caption, 40 * len(runs)), fontsize=8)
    return figure
