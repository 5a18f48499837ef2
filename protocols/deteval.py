"""Wolf and Jolion's DetEval, which also credits splits and merges, in its two script families."""

import numpy as np
import shapely

from curvebench.protocols.matching import Matching, grouped, partners
from curvebench.protocols.overlaps import Overlaps

FRAGMENT_CREDIT = 0.8


def total_text(overlaps: Overlaps, min_sigma: float, min_tau: float, official: bool = True) -> Matching:
    """Total-Text's `Deteval.py`. The copy in PSENet's repository is the same with `official=False`."""
    g, d = overlaps.g, overlaps.d
    swallowed = overlaps.shared > 0.5 * (overlaps.found_shapes.areas[d] + 1) if official else overlaps.tau > 0.5
    matching = Matching(overlaps, swallowed)
    sigma, tau = overlaps.sigma * matching.counted_pairs, overlaps.tau * matching.counted_pairs
    if official:
        sigma, tau = sigma.round(2), tau.round(2)

    # One to one. As in the script, the detection that covers the word need not be the one that lies on it.
    covers, lies_on = sigma > min_sigma, tau > min_tau
    single = covers & (partners(g, covers) == 1) & (partners(g, lies_on) == 1)
    if official:
        single &= (partners(d, covers) == 1) & (partners(g, lies_on & (partners(d, lies_on) == 1)) == 1)
    matching.match(np.flatnonzero(single))

    for group in grouped(g, (partners(g, sigma > 0) >= 2) & (tau >= min_tau)):
        parts = matching.free(group)
        if sigma[parts].sum() >= min_sigma:
            credit = 1 if len(parts) == 1 else FRAGMENT_CREDIT
            matching.match(parts, credit / len(parts), credit)

    for group in grouped(d, (partners(d, tau > 0) >= 2) & (sigma >= min_tau)):  # the script's slip: not min_sigma
        parts = matching.free(group)
        if tau[parts].sum() >= min_tau and (len(parts) > 1 or sigma[parts[0]] >= min_sigma):
            credit = 1 if len(parts) == 1 else FRAGMENT_CREDIT
            matching.match(parts, credit, credit / len(parts))
    return matching


def icdar2013(overlaps: Overlaps) -> Matching:
    """The Robust Reading Competition's "DetEval"."""
    g, d, sigma, tau = overlaps.g, overlaps.d, overlaps.sigma, overlaps.tau
    min_sigma, min_tau = 0.8, 0.4
    matching = Matching(overlaps, tau > min_tau)
    touched_by_word, touched_by_detection = partners(g, matching.counted_pairs), partners(d, matching.counted_pairs)

    true, found = shapely.bounds(overlaps.truth_shapes.shapes[g]), shapely.bounds(overlaps.found_shapes.shapes[d])
    twice_apart = np.hypot(*(true[:, :2] + true[:, 2:] - found[:, :2] - found[:, 2:]).T)
    diagonals = np.hypot(*(true[:, 2:] - true[:, :2]).T) + np.hypot(*(found[:, 2:] - found[:, :2]).T)
    qualifies = (sigma >= min_sigma) & (tau >= min_tau)
    single = qualifies & (partners(g, qualifies) == 1) & (partners(d, qualifies) == 1) & (twice_apart < diagonals)
    matching.match(matching.free(np.flatnonzero(single & (touched_by_word == 1) & (touched_by_detection == 1))))

    for group in grouped(g, (touched_by_word >= 2) & (tau >= min_tau)):
        parts = matching.free(group)
        if sigma[parts].sum().round(4) >= min_sigma:
            credit = 1 if len(parts) == 1 else FRAGMENT_CREDIT
            matching.match(parts, credit / len(parts), credit)

    for group in grouped(d, (touched_by_detection >= 2) & (sigma >= min_sigma)):
        parts = matching.free(group)
        if tau[parts].sum().round(4) >= min_tau:
            matching.match(parts, 1, 1 / len(parts))
    return matching
