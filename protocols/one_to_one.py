"""Rules that pair one word with one detection by IoU."""

import numpy as np
import shapely

from curvebench.common.annotations import Array
from curvebench.protocols.matching import Matching, grouped
from curvebench.protocols.overlaps import Overlaps, ratio
from curvebench.protocols.transcripts import reads_as, spotting_form

TD500_MAX_ANGLE = np.pi / 8
TIOU_TOLERANCE = 0.01


def _icdar_pairs(overlaps: Overlaps, fits: Array, ignored: Array | None = None) -> tuple[Matching, Array]:
    """Each word in turn takes the first free detection that fits: by falling score, or else in file order."""
    matching = Matching(overlaps, overlaps.tau > 0.5, ignored)
    pairs = np.flatnonzero(fits & matching.counted_pairs)
    scores = np.array([overlaps.found.items[d].score or 0.0 for d in overlaps.d[pairs].tolist()])
    return matching, matching.first_come(pairs[np.lexsort((-scores, overlaps.g[pairs]))])


def iou(overlaps: Overlaps, threshold: float = 0.5) -> Matching:
    matching, pairs = _icdar_pairs(overlaps, overlaps.iou > threshold)
    matching.match(pairs)
    return matching


def td500(overlaps: Overlaps) -> Matching:
    turn = overlaps.truth.rectangles[1][overlaps.g] - overlaps.found.rectangles[1][overlaps.d]
    matching, pairs = _icdar_pairs(overlaps, (overlaps.iou > 0.5) & (np.abs(turn) < TD500_MAX_ANGLE))
    matching.match(pairs)
    return matching


def end_to_end(overlaps: Overlaps, spotting: bool = False) -> Matching:
    """Pairing is blind to text. A pair with the wrong text uses up both regions and earns nothing."""
    texts = [word.text or "" for word in overlaps.truth.items]
    if spotting:
        texts = [spotting_form(text) for text in texts]
    ignored = overlaps.ignored | np.array([spotting and not text for text in texts], bool)
    matching, pairs = _icdar_pairs(overlaps, overlaps.iou > 0.5, ignored)
    read = [overlaps.found.items[d].text or "" for d in overlaps.d[pairs]]
    right = np.array([reads_as(texts[g], text) for g, text in zip(overlaps.g[pairs], read, strict=True)], bool)
    matching.match(pairs[right])
    return matching


def tiou(overlaps: Overlaps) -> Matching:
    """Recall is charged for the part of a word that is cut off, and precision for taking in other words."""
    matching, pairs = _icdar_pairs(overlaps, overlaps.iou > 0.5)
    words, outliers = overlaps.truth_shapes.shapes, np.zeros(len(overlaps.g))
    chosen = np.zeros(len(overlaps.g), bool)
    chosen[pairs] = True
    for group in grouped(overlaps.d, np.isin(overlaps.d, overlaps.d[pairs])):
        if len(group) > 1:
            own = group[chosen[group]][0]
            others = shapely.union_all(words[overlaps.g[group[group != own]]])  # ignored words included
            on_others = overlaps.found_shapes.shapes[overlaps.d[own]].intersection(others)
            outliers[own] = on_others.buffer(0).difference(words[overlaps.g[own]]).area

    def kept(lost: Array) -> Array:
        return np.where(lost <= TIOU_TOLERANCE, 1, 1 - lost)

    cut, taken = (1 - overlaps.sigma[pairs]).round(12), ratio(outliers, overlaps.found_shapes.areas[overlaps.d])[pairs]
    matching.match(pairs, np.where(cut < 0, 0, overlaps.iou[pairs] * kept(cut)), overlaps.iou[pairs] * kept(taken))
    return matching


def _best_only(matching: Matching, overlap: Array, enough: Array) -> Matching:
    """Each detection in turn looks only at its best word, the first on a tie, and is a hit if that is free."""
    overlaps = matching.overlaps
    pairs = np.flatnonzero(enough & matching.counted_pairs)
    pairs = pairs[np.lexsort((-overlap[pairs], overlaps.d[pairs]))]
    matching.match(matching.first_come(pairs[np.diff(overlaps.d[pairs], prepend=-1) > 0]))
    return matching


def pascal(overlaps: Overlaps) -> Matching:
    """Total-Text's script adds 1 to each denominator."""
    true, found = shapely.area(overlaps.truth_shapes.shapes), shapely.area(overlaps.found_shapes.shapes)
    overlap = ratio(overlaps.shared, true[overlaps.g] + found[overlaps.d] - overlaps.shared + 1)
    matching = Matching(overlaps, overlaps.shared > 0.5 * (overlaps.found_shapes.areas[overlaps.d] + 1))
    return _best_only(matching, overlap, overlap >= 0.5)


def ctw1500(overlaps: Overlaps) -> Matching:
    """Self-crossing detections are neither hits nor false. Ignored text, new to the script, is as in `iou`."""
    matching = Matching(overlaps, overlaps.tau > 0.5)
    matching.counted_found &= overlaps.found.valid
    return _best_only(matching, overlaps.iou, overlaps.iou > 0.5)
