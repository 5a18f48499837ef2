"""Short clips whose middle frame is to be labelled: made from a still image, or cut from a video."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from curvebench.common.annotations import Array, Scene
from curvebench.common.errors import UserError
from curvebench.common.files import replacing
from curvebench.common.pixels import PADDING

FRAMES = 7
MIDDLE = FRAMES // 2
DEGREES, SCALES = 20, (0.7, 1.4)  # from the first frame to the last (ours)
FRAME_STEP = 2  # a clip takes every other frame of a real video (ours)
VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm")


def straight_motion(degrees: float, scale: float, center: Array) -> list[Array]:
    """Gen-Straight: each frame's `(2, 3)` map from the still, whose parameters move evenly. The still is the middle."""
    moments = np.arange(-MIDDLE, MIDDLE + 1) / (FRAMES - 1)
    return [cv2.getRotationMatrix2D(center.tolist(), u * degrees, 1 + u * (scale - 1)) for u in moments.tolist()]


def generated_clip(still: Array, random: np.random.Generator) -> list[Array]:
    extent = still.shape[1::-1]
    scale, center = float(np.exp(random.uniform(*np.log(SCALES)))), random.uniform(0.25, 0.75, 2) * extent
    motion = straight_motion(random.uniform(-DEGREES, DEGREES), scale, center)
    return [cv2.warpAffine(still, matrix, extent, borderValue=(PADDING,) * 3) for matrix in motion]


def video_lengths(folder: Path) -> dict[Path, int]:
    """The frames in each video below a folder."""
    files = (file for file in sorted(folder.rglob("[!.]*")) if file.suffix.lower() in VIDEO_SUFFIXES)
    lengths = {file: int(cv2.VideoCapture(str(file)).get(cv2.CAP_PROP_FRAME_COUNT)) for file in files}
    if not lengths:
        raise UserError(f"{folder} holds no videos ({' '.join(VIDEO_SUFFIXES)}).")
    for file, length in lengths.items():
        if length < FRAMES * FRAME_STEP:
            raise UserError(f"{file} cannot be read, or has under {FRAMES * FRAME_STEP} frames. Replace or remove it.")
    return lengths


def real_clips(folder: Path, count: int) -> Iterator[list[Array]]:
    """At most `count` clips that do not overlap, spread evenly over all the footage."""
    span = FRAMES * FRAME_STEP
    starts = [(file, k * span) for file, length in video_lengths(folder).items() for k in range(length // span)]
    for number in np.unique(np.linspace(0, len(starts) - 1, min(count, len(starts))).round().astype(int)):
        file, start = starts[number]
        video = cv2.VideoCapture(str(file))
        video.set(cv2.CAP_PROP_POS_FRAMES, start)
        frames = [video.read()[1] for _ in range(span)][::FRAME_STEP]
        if all(frame is not None for frame in frames):  # a file's header may promise more frames than there are
            yield [cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in frames]


def saved_frame(frame: Array, folder: Path) -> Scene:
    name = f"frame-{hashlib.sha256(frame.tobytes()).hexdigest()[:16]}"
    with replacing(folder / f"{name}.jpg") as scratch:
        Image.fromarray(frame).save(scratch, quality=95)
    return Scene(name, folder / f"{name}.jpg", ())
