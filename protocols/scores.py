"""Pooling per-image tallies into scores with intervals."""

from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from curvebench.common.annotations import Array
from curvebench.protocols.matching import Matching

RESAMPLES = 1000
DRAWS_PER_BLOCK = 2**16  # bounds the bootstrap's memory
MEASURES = ("precision", "recall", "f")


def pooled(totals: Array) -> Array:
    """Precision, recall and F along the last axis, from summed tallies. A zero denominator gives 0."""
    recall, precision = totals[..., 0] / totals[..., 1].clip(min=1), totals[..., 2] / totals[..., 3].clip(min=1)
    return np.stack([precision, recall, 2 * precision * recall / (precision + recall).clip(min=1e-300)], axis=-1)


def resampled_totals(tallies: Array) -> Array:
    """`(RESAMPLES, columns)` sums over images drawn with replacement. The images' order changes nothing."""
    rows = tallies[np.lexsort(tallies.T)]
    random, count = (
        Random(0),
        len(rows),
    )  # NumPy's streams may change between releases, and its module is slow to import
    block = max(DRAWS_PER_BLOCK // count, 1)
    totals = []
    for done in range(0, RESAMPLES, block):
        size = min(block, RESAMPLES - done)
        words = np.frombuffer(random.randbytes(4 * size * count), "<u4").reshape(size, count)
        drawn = (words.astype(np.int64) * count >> 32) + count * np.arange(size)[:, None]
        totals.append(np.bincount(drawn.ravel(), minlength=size * count).reshape(size, count) @ rows)
    return np.concatenate(totals)


def spanned(samples: Array) -> tuple[float, float]:
    """The range of the middle 95%."""
    ranked, tail = np.sort(samples), len(samples) // 40
    return float(ranked[tail]), float(ranked[-1 - tail])


@dataclass(frozen=True, eq=False)
class Score:
    """One protocol's result. All measures are fractions."""

    precision: float
    recall: float
    f: float
    tallies: Array
    """`(images, 4)`: recall credit, counted words, precision credit, counted detections."""
    matches: Array
    """`(pairs, 3)`: image, word and detection, the last two numbered from 0 within the image."""
    ap: float | None = None

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% percentile bootstrap intervals over images, for `precision`, `recall` and `f`."""
        return dict(zip(MEASURES, map(spanned, pooled(resampled_totals(self.tallies)).T), strict=True))

    def summary(self) -> dict[str, Any]:
        """The measures and counts, as records and `--json` give them."""
        words, detections = self.tallies[:, [1, 3]].sum(axis=0)
        return {
            **{name: getattr(self, name) for name in MEASURES},
            **({} if self.ap is None else {"ap": self.ap}),
            "intervals": {name: list(bounds) for name, bounds in self.intervals.items()},
            "words": int(words),
            "detections": int(detections),
        }


def score_matching(matching: Matching, images: int, with_ap: bool) -> Score:
    truth, found = matching.overlaps.truth, matching.overlaps.found
    columns = [
        np.bincount(truth.image, matching.recall_credit, images),
        np.bincount(truth.image, matching.counted_truth, images),
        np.bincount(found.image, matching.precision_credit, images),
        np.bincount(found.image, matching.counted_found, images),
    ]
    tallies = np.stack(columns, axis=1).astype(float).round(9)
    g, d = matching.overlaps.g[matching.matched], matching.overlaps.d[matching.matched]
    precision, recall, f = pooled(tallies.sum(axis=0)).tolist()
    matches = np.stack([truth.image[g], truth.line[g], found.line[d]], axis=1)
    return Score(precision, recall, f, tallies, matches, _average_precision(matching) if with_ap else None)


def _average_precision(matching: Matching) -> float | None:
    """The ICDAR script's, without interpolation. Its order among equal scores is undefined; here they share a rank."""
    scores = [detection.score for detection in matching.overlaps.found.items]
    if not scores or None in scores:
        return None
    _, group = np.unique(-np.array(scores)[matching.counted_found], return_inverse=True)
    hits = np.bincount(group, matching.precision_credit[matching.counted_found])
    return float((hits * hits.cumsum() / np.bincount(group).cumsum()).sum() / max(matching.counted_truth.sum(), 1))
