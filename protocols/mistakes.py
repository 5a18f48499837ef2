"""Why `iou` did not match a word or a detection."""

from typing import NamedTuple

import numpy as np

from curvebench.common.annotations import Array
from curvebench.protocols.matching import Matching, partners

KINDS = {
    "missed": "a word that no detection fits",
    "false": "a detection that fits no word",
    "split": "a word with two or more detections that lie mostly on it",
    "merged": "a detection that covers most of two or more words",
    "loose": "a word and a detection with an IoU from 0.2 to 0.5",
}
LOOSE_IOU = 0.2


class Mistakes(NamedTuple):
    words: list[list[str | None]]
    """By image and then word: one of `KINDS`, or None if the word was matched or ignored."""
    detections: list[list[str | None]]


def classify(matching: Matching, images: int) -> Mistakes:
    """Where several kinds fit, merged comes before split, and split before loose."""
    overlaps = matching.overlaps
    g, d = overlaps.g, overlaps.d
    words, found = np.full(len(overlaps.truth), "missed", object), np.full(len(overlaps.found), "false", object)
    covers, lies_on = (matching.counted_pairs & (share > 0.5) for share in (overlaps.sigma, overlaps.tau))
    for kind, pairs in (
        ("loose", matching.free_truth[g] & matching.free_found[d] & (overlaps.iou > LOOSE_IOU)),
        ("split", lies_on & (partners(g, lies_on) > 1)),
        ("merged", covers & (partners(d, covers) > 1)),
    ):
        words[g[pairs]] = found[d[pairs]] = kind
    words[~matching.free_truth] = None
    found[~matching.free_found] = None

    def by_image(kinds: Array, image: Array) -> list[list[str | None]]:
        return [part.tolist() for part in np.split(kinds, np.searchsorted(image, np.arange(1, images)))]

    return Mistakes(by_image(words, overlaps.truth.image), by_image(found, overlaps.found.image))
