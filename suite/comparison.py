"""Methods over their seeds, and whether a difference between two is real."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from curvebench.common.annotations import Array
from curvebench.protocols.scores import pooled, resampled_totals, spanned
from curvebench.suite.record import Record

MAX_SHOWN = 20  # the best, in a plot or a table of pairs; more would be unreadable


@dataclass(frozen=True)
class Entrant:
    """One method's runs in one ranking, a run for each seed. Its score is their mean."""

    runs: Sequence[Record]
    set_aside: Sequence[Record] = ()
    """Further seeds, which count towards the range alone."""

    @property
    def first(self) -> Record:
        return self.runs[0]

    def mean(self, protocol: str, measure: str = "f") -> float:
        return float(np.mean([getattr(run.scores[protocol], measure) for run in self.runs]))

    def spread(self, protocol: str) -> float | None:
        """The range of F over seeds."""
        runs = [*self.runs, *self.set_aside]
        return float(np.ptp([run.scores[protocol].f for run in runs])) if len(runs) > 1 else None

    def on_seeds_of(self, other: "Entrant") -> "Entrant":
        """Narrowed to the seeds that both have, if there are any."""
        seeds = {run.seed for run in other.runs}
        shared = [run for run in self.runs if run.seed in seeds]
        return Entrant(shared, [run for run in self.runs if run.seed not in seeds]) if shared else self

    def interval(self, protocol: str) -> tuple[float, float]:
        if len(self.runs) == 1:
            return self.first.scores[protocol].intervals["f"]
        return spanned(_resampled_f(self.runs, protocol).mean(axis=1))


class Difference(NamedTuple):
    value: float
    interval: tuple[float, float]
    spread: float | None
    """The larger of the two ranges over seeds; None if neither method has several."""

    @property
    def verdict(self) -> str:
        low, high = self.interval
        if low <= 0 <= high or abs(self.value) <= (self.spread or 0):
            return "unresolved"
        return "resolved" if self.spread is not None else "resolved on one seed"


def _resampled_f(runs: Sequence[Record], protocol: str) -> Array:
    """`(resamples, runs)`. Every run is scored on the same draws of images."""
    tallies = np.hstack([np.array(run.tallies[protocol], float).T for run in runs])
    return pooled(resampled_totals(tallies).reshape(-1, len(runs), 4))[..., 2]


def difference(one: Entrant, other: Entrant, protocol: str) -> Difference:
    """`one`'s F less `other`'s, with its paired bootstrap interval."""
    ones, others = np.split(_resampled_f([*one.runs, *other.runs], protocol), [len(one.runs)], axis=1)
    spreads = [spread for entrant in (one, other) if (spread := entrant.spread(protocol)) is not None]
    bounds = spanned(ones.mean(axis=1) - others.mean(axis=1))
    return Difference(one.mean(protocol) - other.mean(protocol), bounds, max(spreads, default=None))


def ablation_pairs(ranking: Sequence[Entrant]) -> list[tuple[Entrant, Entrant]]:
    """Each variant with its paper's default, on the same seeds: a decoding switch then meets the same weights."""
    defaults = {entrant.first.paper: entrant for entrant in reversed(ranking) if not entrant.first.variant}
    pairs = [(e, defaults[e.first.paper]) for e in ranking if e.first.variant and e.first.paper in defaults]
    return sorted(((v.on_seeds_of(d), d.on_seeds_of(v)) for v, d in pairs), key=lambda pair: pair[0].first.method)


def rankings(records: Iterable[Record], published: Container[str] = ()) -> list[list[Entrant]]:
    """Each set of comparable runs, best first. Runs are seeds of one method only if their code and config agree.

    Published runs, given by id, need agree only in their paper and variant: a change that could move a published
    result replaces it. A user's run joins them if its code and config are those of one of them.
    """

    def code(record: Record) -> tuple[str, str]:
        return repr(record.config | {"seed": None}), record.source["digest"]

    ordered = sorted(records, key=lambda record: (record.seed, record.id))
    vouched = {code(record): (record.paper, record.variant) for record in ordered if record.id in published}
    grouped: dict[str, dict[tuple[str, str], list[Record]]] = {}
    for record in ordered:
        ranking = grouped.setdefault(record.ranking.key, {})
        ranking.setdefault(vouched.get(code(record), code(record)), []).append(record)
    ranked = (sorted(map(Entrant, ranking.values()), key=_standing) for ranking in grouped.values())
    return sorted(ranked, key=lambda ranking: (ranking[0].first.ranking.title, ranking[0].first.ranking.key))


def _standing(entrant: Entrant) -> tuple[float, str]:
    return -entrant.mean(entrant.first.ranking.protocol), entrant.first.name
