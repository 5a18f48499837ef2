"""The named protocols, and the interface that scores polygons under them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from curvebench.common.annotations import Detection, Word
from curvebench.common.errors import UserError
from curvebench.protocols import deteval, one_to_one
from curvebench.protocols.matching import Matching
from curvebench.protocols.mistakes import Mistakes, classify
from curvebench.protocols.overlaps import Overlaps, compute_overlaps
from curvebench.protocols.regions import Geometry, Regions
from curvebench.protocols.scores import Score, score_matching

SWAP_FACTOR, SWAP_MARGIN = 2.0, 0.1  # swapped axes are blamed when they give F above factor * F + margin


class Protocol(NamedTuple):
    geometry: Geometry
    rule: Callable[[Overlaps], Matching]
    needs_text: bool = False


PROTOCOLS = {
    "iou": Protocol("even-odd", one_to_one.iou),
    "deteval": Protocol("buffer", partial(deteval.total_text, min_sigma=0.7, min_tau=0.6)),
    "deteval-2017": Protocol("buffer", partial(deteval.total_text, min_sigma=0.8, min_tau=0.4)),
    "deteval-psenet": Protocol("even-odd", partial(deteval.total_text, min_sigma=0.7, min_tau=0.6, official=False)),
    "deteval-ic13": Protocol("pixel-boxes", deteval.icdar2013),
    "pascal": Protocol("buffer", one_to_one.pascal),
    "ctw1500": Protocol("skip", one_to_one.ctw1500),
    "td500": Protocol("upright", one_to_one.td500),
    "tiou": Protocol("even-odd", one_to_one.tiou),
    "e2e": Protocol("even-odd", one_to_one.end_to_end, needs_text=True),
    "wordspotting": Protocol("even-odd", partial(one_to_one.end_to_end, spotting=True), needs_text=True),
}


def check_protocol(name: str) -> str:
    if name not in PROTOCOLS:
        raise UserError(f"Unknown protocol '{name}'. Choose from: {', '.join(PROTOCOLS)}.")
    return name


class Evaluator:
    """Scores one set of predictions under any number of protocols, computing each kind of overlap once."""

    def __init__(self, truth: Sequence[Sequence[Word]], predictions: Sequence[Sequence[Detection]]) -> None:
        if len(truth) != len(predictions) or not truth:
            raise UserError(f"There is ground truth for {len(truth)} images and predictions for {len(predictions)}.")
        self._images = truth, predictions
        self._truth, self._found = Regions(truth), Regions(predictions)
        self._overlaps: dict[Geometry, Overlaps] = {}

    def applicable(self) -> list[str]:
        """Every protocol, less those that compare text when either side has none."""
        text = all(any(item.text for item in side.items) for side in (self._truth, self._found))
        return [name for name, protocol in PROTOCOLS.items() if text or not protocol.needs_text]

    def score(self, protocol: str = "iou") -> Score:
        geometry, rule, needs_text = PROTOCOLS[check_protocol(protocol)]
        for name, side in (("ground truth", self._truth), ("predictions", self._found)):
            if needs_text and side.items and all(item.text is None for item in side.items):
                raise UserError(f"'{protocol}' compares transcripts, and there are none in the {name}.")
        return score_matching(rule(self._overlaps_of(geometry)), len(self._images[0]), with_ap=protocol == "iou")

    def at_iou(self, threshold: float) -> Score:
        """The `iou` rule with another threshold than 0.5."""
        return score_matching(one_to_one.iou(self._overlaps_of("even-odd"), threshold), len(self._images[0]), False)

    def mistakes(self) -> Mistakes:
        return classify(one_to_one.iou(self._overlaps_of("even-odd")), len(self._images[0]))

    def axes_look_swapped(self) -> bool:
        """Whether exchanging the predictions' x and y would score far higher."""
        bar = SWAP_FACTOR * self.at_iou(0.5).f + SWAP_MARGIN
        if bar >= 1:
            return False
        truth, predictions = self._images
        swapped = [[replace(found, polygon=found.polygon[:, ::-1]) for found in image] for image in predictions]
        return Evaluator(truth, swapped).at_iou(0.5).f > bar

    def _overlaps_of(self, geometry: Geometry) -> Overlaps:
        if geometry in ("buffer", "skip") and self._truth.valid.all() and self._found.valid.all():
            geometry = "even-odd"
        if geometry not in self._overlaps:
            self._overlaps[geometry] = compute_overlaps(self._truth, self._found, geometry)
        return self._overlaps[geometry]


def evaluate(truth: Iterable[Iterable[Any]], predictions: Iterable[Iterable[Any]], protocol: str = "iou") -> Score:
    """Score a dataset. Each argument has one entry per image, which lists that image's regions.

    A region is anything that converts to `(vertices, 2)` x, y coordinates, or to a flat x1, y1, x2, y2, ... of at least
    three vertices. Wrap it in a `Word` or a `Detection` to mark it ignored or to add a score or a transcript.
    """
    evaluator = Evaluator(_checked(truth, Word), _checked(predictions, Detection))
    score = evaluator.score(protocol)
    if evaluator.axes_look_swapped():
        raise UserError("The predictions fit far better with x and y exchanged. Pass points as (x, y).")
    return score


def _checked(images: Iterable[Iterable[Any]], kind: Any) -> list[list[Any]]:
    def convert(region: Any, where: str) -> Any:
        wrapped = region if isinstance(region, kind) else kind(region)
        try:
            points = np.asarray(wrapped.polygon, float)
        except (TypeError, ValueError) as error:
            raise UserError(f"{where} is neither a {kind.__name__} nor an array of numbers.") from error
        if points.ndim == 1 and len(points) >= 6 and len(points) % 2 == 0:
            points = points.reshape(-1, 2)
        if points.ndim != 2 or points.shape[1] != 2 or (len(points) < 3 and wrapped is not region):
            raise UserError(f"{where} has shape {points.shape}. Give a polygon as (vertices, 2), a box as 4 corners.")
        if not math.isfinite(getattr(wrapped, "score", None) or 0):
            raise UserError(f"{where} has the score {wrapped.score}.")
        return replace(wrapped, polygon=points)

    return [
        [convert(region, f"Image {i}, region {k}") for k, region in enumerate(image)] for i, image in enumerate(images)
    ]
