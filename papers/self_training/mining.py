"""The tracker, and the text mining module (TMM), which finds a detector's errors by their flicker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torchvision.ops import box_iou

from curvebench.common.annotations import Array, Detection, Polygon, Word
from curvebench.common.geometry import bounds, min_area_rectangle

MATCH_IOU = 0.5
MAX_MISSES = 3
HARD_POSITIVE_SUPPORT = 2  # detections on each side
MIN_DETECTIONS = 3
SEARCH_MARGIN = 0.05  # of the frame's long side
MIN_CORRELATION = 0.5

Tracker = Callable[[int, Array], Array | None]
"""Where a box of the previous frame lies in the numbered one, or None if it is lost."""


def template_tracker(frames: Sequence[Array]) -> Tracker:
    """By normalised cross-correlation of the box's grey pixels, within a margin round it."""
    grey = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    margin = round(SEARCH_MARGIN * max(grey[0].shape))

    def track(frame: int, box: Array) -> Array | None:
        left, top, right, bottom = np.maximum(box.round().astype(int), 0).tolist()
        template = grey[frame - 1][top:bottom, left:right]
        if min(template.shape) < 2 or not np.ptp(template):
            return None
        x, y = max(left - margin, 0), max(top - margin, 0)
        fits = cv2.matchTemplate(grey[frame][y : bottom + margin, x : right + margin], template, cv2.TM_CCOEFF_NORMED)
        _, best, _, (dx, dy) = cv2.minMaxLoc(fits)
        return box + np.tile([x + dx - left, y + dy - top], 2) if best >= MIN_CORRELATION else None

    return track


@dataclass
class Trajectory:
    box: Array
    """Where it is in the latest frame, detected or tracked."""
    detections: dict[int, Detection]
    """By frame. In the frames between, it was only tracked."""

    @property
    def is_hard_negative(self) -> bool:
        span = max(self.detections) - min(self.detections) + 1
        return len(self.detections) < max(MIN_DETECTIONS, span / 2)

    def hard_positive(self, frame: int) -> Polygon | None:
        """A miss between detections: its corners lie between those of the nearest ones' rectangles."""
        before, after = [k for k in self.detections if k < frame], [k for k in self.detections if k > frame]
        if frame in self.detections or min(len(before), len(after)) < HARD_POSITIVE_SUPPORT:
            return None
        one, other = (min_area_rectangle(self.detections[k].polygon) for k in (max(before), min(after)))
        other = min((np.roll(other, turn, axis=0) for turn in range(4)), key=lambda rolled: np.abs(rolled - one).sum())
        return one + (other - one) * (frame - max(before)) / (min(after) - max(before))


def trajectories(detections: Sequence[Sequence[Detection]], track: Tracker) -> list[Trajectory]:
    """Match tracking results to each frame's detections, one to one and best IoU first."""
    made: list[Trajectory] = []
    alive: list[Trajectory] = []
    for frame, found in enumerate(detections):
        tracked = []
        for trajectory in alive:
            if frame - max(trajectory.detections) <= MAX_MISSES and (box := track(frame, trajectory.box)) is not None:
                trajectory.box = box
                tracked.append(trajectory)
        boxes = np.array([bounds(word.polygon) for word in found]).reshape(-1, 4)
        expected = np.array([trajectory.box for trajectory in tracked], float).reshape(-1, 4)
        ious, unmatched = box_iou(torch.from_numpy(expected), torch.from_numpy(boxes)).numpy(), set(range(len(found)))
        while ious.size and ious.max() >= MATCH_IOU:
            row, column = map(int, np.unravel_index(ious.argmax(), ious.shape))
            tracked[row].box, tracked[row].detections[frame] = boxes[column], found[column]
            ious[row], ious[:, column] = 0, 0
            unmatched.remove(column)
        new = [Trajectory(boxes[column], {frame: found[column]}) for column in sorted(unmatched)]
        made, alive = made + new, tracked + new
    return made


def mined_words(found: Sequence[Trajectory], frame: int) -> list[Word]:
    """The frame's detections less the hard negatives, with their scores, and the hard positives, with confidence 1."""
    words = []
    for trajectory in found:
        if trajectory.is_hard_negative:
            continue
        if detection := trajectory.detections.get(frame):
            words.append(Word(detection.polygon, confidence=detection.score or 0.0))
        elif (missed := trajectory.hard_positive(frame)) is not None:
            words.append(Word(missed))
    return words
