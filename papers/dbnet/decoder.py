"""Threshold the probability map, and grow each blob by a fixed rule."""

from curvebench.common.annotations import Array, Detection
from curvebench.common.geometry import area, offsets, perimeter, simplify
from curvebench.common.regions import components, outline, regions

MIN_BLOB_AREA = 12  # input pixels (ours)
GROWN_TOLERANCE = 0.25  # cells; drops most of the points on the round joins


def decode(probability: Array, threshold: float, stride: int, grow_ratio: float) -> list[Detection]:
    detections = []
    for window, blob in regions(components(probability > threshold, max(MIN_BLOB_AREA // stride**2, 1))):
        shrunk = outline(window, blob)
        (grown,) = offsets(shrunk, [area(shrunk) * grow_ratio / perimeter(shrunk)])  # equation 10
        if grown is not None:
            score = float(probability[window][blob].mean())
            detections.append(Detection(simplify(grown, GROWN_TOLERANCE) * stride, score))
    return detections
