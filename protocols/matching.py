"""What a rule decides: who counts, who is matched, and the credit that each region earns."""

from collections.abc import Iterable, Iterator

import numpy as np

from curvebench.common.annotations import Array
from curvebench.protocols.overlaps import Overlaps


class Matching:
    """Starts with nothing matched. A detection is ignored if one of the `swallowed` pairs puts it on ignored text."""

    def __init__(self, overlaps: Overlaps, swallowed: Array, ignored: Array | None = None) -> None:
        self.overlaps = overlaps
        self.counted_truth = ~(overlaps.ignored if ignored is None else ignored)
        self.counted_found = np.ones(len(overlaps.found), bool)
        self.counted_found[overlaps.d[swallowed & ~self.counted_truth[overlaps.g]]] = False
        self.counted_pairs = self.counted_truth[overlaps.g] & self.counted_found[overlaps.d]
        self.matched = np.zeros(len(overlaps.g), bool)
        self.recall_credit, self.precision_credit = np.zeros(len(overlaps.truth)), np.zeros(len(overlaps.found))
        self.free_truth, self.free_found = self.counted_truth.copy(), self.counted_found.copy()

    def match(self, pairs: Array, recall: float | Array = 1.0, precision: float | Array = 1.0) -> None:
        """Use up both regions of each pair. The credits are per pair, and add up on a region that is in several."""
        g, d = self.overlaps.g[pairs], self.overlaps.d[pairs]
        self.matched[pairs] = True
        self.free_truth[g] = self.free_found[d] = False
        np.add.at(self.recall_credit, g, recall)
        np.add.at(self.precision_credit, d, precision)

    def free(self, pairs: Array) -> Array:
        """Those of the pairs whose regions are both counted and unmatched."""
        return pairs[self.free_truth[self.overlaps.g[pairs]] & self.free_found[self.overlaps.d[pairs]]]

    def first_come(self, pairs: Array) -> Array:
        """Going through the pairs in the order given, those that find both of their regions still unclaimed."""
        taken_g, taken_d, chosen = set(), set(), []
        for pair, g, d in zip(
            *(a.tolist() for a in (pairs, self.overlaps.g[pairs], self.overlaps.d[pairs])), strict=True
        ):
            if g not in taken_g and d not in taken_d:
                taken_g.add(g)
                taken_d.add(d)
                chosen.append(pair)
        return np.array(chosen, int)


def partners(owners: Array, among: Array) -> Array:
    """For every pair, how many of the pairs in the mask `among` have the same owner (`overlaps.g` or `.d`)."""
    return np.bincount(owners, among)[owners]


def grouped(owners: Array, among: Array) -> Iterator[Array]:
    """The pairs in the mask `among`, one array per owner, in file order on both sides."""
    pairs = np.flatnonzero(among)
    pairs = pairs[np.argsort(owners[pairs], kind="stable")]
    groups: Iterable[Array] = np.split(pairs, np.flatnonzero(np.diff(owners[pairs])) + 1)
    yield from (group for group in groups if len(group))
