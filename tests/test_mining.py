"""The rules that make pseudo-labels of words: `semi_weak`'s strategies, and `self_training`'s videos and mining."""

import cv2
import numpy as np
import pytest
import torch
from helpers import TINY, box, iou, write

from curvebench.common.annotations import Detection, Scene, Word
from curvebench.common.errors import UserError
from curvebench.common.geometry import bounds, transform
from curvebench.common.hardware import detect_hardware
from curvebench.common.inference import Detector, Viewing
from curvebench.papers.self_training.mining import mined_words, template_tracker, trajectories
from curvebench.papers.self_training.videos import MIDDLE, generated_clip, real_clips, straight_motion
from curvebench.papers.semi_weak import filtered, local, naive
from curvebench.suite.settings import read_settings


def paper(name, *overrides):
    return read_settings([f"paper={name}", *TINY, *overrides]).paper


def test_the_naive_and_filter_strategies():
    scores = {0: 0.9, 20: 0.45, 40: 0.35, 60: 0.9, 80: 0.9}
    found = [Detection(box(0, top, 40, top + 10), score) for top, score in scores.items()]
    rectangles = [Word(box(0, top, 40, top + 10), ignored=top == 80) for top in (0, 20, 40, 80)] + [
        Word(box(36, 60, 76, 70))
    ]
    assert [word.polygon[0, 1] for word in naive(found)] == [0, 60, 80]
    assert [(word.polygon[0, 1], word.ignored) for word in filtered(found, rectangles)] == [
        (0, False),
        (20, False),
        (80, True),
    ]
    assert filtered([], []) == []


def test_the_local_strategy_gives_each_rectangle_its_own_mask(tmp_path):
    method, asked = paper("semi_weak"), []

    class Masks(torch.nn.Module):
        def forward(self, levels, rois):
            asked.extend(rois[:, 1:].tolist())
            logits = torch.full((len(rois), 28, 28), -9.0)
            logits[[0, 2], 3:25, 2:14] = logits[[0, 2], 3:14, 2:26] = 9
            return logits

    network = method.network()
    network.shape_head = Masks()
    words = (Word(box(0, 0, 80, 40)), Word(box(0, 50, 80, 70)), Word(box(0, 80, 80, 100), ignored=True))
    scene = Scene("a", write(tmp_path, {"a.png": None}) / "a.png", words)
    labels = local(method, network, Detector(method, network, Viewing(80), detect_hardware("cpu")), scene)
    assert asked[0] == [0, 0, 40, 20]
    assert bounds(labels[0].polygon).tolist() == [0, 0, 80, 40]
    assert iou(labels[0].polygon, [(0, 0), (80, 0), (80, 20), (40, 20), (40, 40), (0, 40)]) > 0.94
    assert [word.ignored for word in labels] == [False, True, True]


def test_gen_straight_moves_its_parameters_evenly_through_the_still():
    motion = straight_motion(180, 2, np.array([10.0, 10]))
    moved = np.array([transform(np.array([14.0, 10]), motion[k]) for k in (0, MIDDLE, -1)])
    assert moved == pytest.approx(np.array([[10, 12], [14, 10], [10, 4]]))
    still = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    clip = generated_clip(still, np.random.default_rng(0))
    assert [np.array_equal(frame, still) for frame in clip] == [k == MIDDLE for k in range(7)]


def test_the_tracker_follows_a_shift_and_gives_up_on_a_cut():
    first, other = np.random.default_rng(0).integers(0, 256, (2, 200, 200, 3), np.uint8)
    track = template_tracker([first, np.roll(first, (-4, 7), (0, 1)), other])
    assert track(1, np.array([50, 60, 90, 80.0])).tolist() == [57, 56, 97, 76]
    assert track(2, np.array([57, 56, 97, 76.0])) is None
    assert track(1, np.array([300, 300, 340, 320.0])) is None


def mined(pattern, frame):
    """A word that moves 2 px a frame, detected where the pattern has an x, with a perfect tracker."""
    detections = [[Detection(box(2 * k, 0, 2 * k + 40, 10), 0.7)] * (mark == "x") for k, mark in enumerate(pattern)]
    words = mined_words(trajectories(detections, lambda _, place: place + np.array([2, 0, 2, 0])), frame)
    return [(bounds(word.polygon).round(3).tolist(), word.confidence) for word in words]


@pytest.mark.parametrize(
    ("pattern", "confidence"),
    [
        ("..xxx..", 0.7),  # an ordinary detection keeps its score
        (".xx.xx.", 1.0),  # a hard positive
        ("xx..xx.", 1.0),
        ("xxx.x..", None),  # too little support on one side
        ("xx...xx", None),  # three misses end a trajectory
        ("...xx..", None),  # a hard negative: too few detections
        ("x..x..x", None),  # or too sparse
    ],
)
def test_mining_by_pattern(pattern, confidence):
    assert mined(pattern, 3) == ([([6, 0, 46, 10], confidence)] if confidence else [])


def test_the_best_match_joins_a_trajectory_and_the_other_starts_one():
    first, near, nearer = (Detection(box(left, 0, left + 40, 10), 0.9) for left in (0, 8, 2))
    made = trajectories([[first], [near, nearer]], lambda _, place: place)
    assert [trajectory.detections for trajectory in made] == [{0: first, 1: nearer}, {1: near}]


@pytest.mark.parametrize(
    ("adaptation", "expected"), [("raw", [(50, 1)]), ("mined", [(0, 1), (20, 1)]), ("balanced", [(0, 0.8), (20, 1)])]
)
def test_each_adaptations_labels(adaptation, expected):
    def detector(frame, thresholds):
        middle = frame is frames[MIDDLE]
        scores = {0: 0.8, 50: 0.9, 70: 0.5} if middle else {0: 0.8, 20: 0.8}
        return [
            [Detection(box(0, top, 40, top + 10), score) for top, score in scores.items() if top or adaptation != "raw"]
        ]

    frames = list(np.random.default_rng(0).integers(0, 256, (1, 99, 99, 3), np.uint8).repeat(7, axis=0))
    words = paper("self_training", f"paper.adaptation={adaptation}").label(detector, frames)
    assert [(round(word.polygon[0, 1]), word.confidence) for word in words] == expected


def test_real_videos_are_cut_into_clips_and_mined(tmp_path, reproduce):
    video = cv2.VideoWriter(str(tmp_path / "street.AVI"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (96, 64))
    for frame in range(45):
        video.write(np.full((64, 96, 3), (0, 0, 5 * frame), np.uint8))
    video.release()
    shown = [[round(frame[..., 0].mean() / 5) for frame in clip] for clip in real_clips(tmp_path, 2)]
    assert shown == [list(range(0, 14, 2)), list(range(28, 42, 2))]
    assert "mined_images: 3" in reproduce("paper=self_training", f"paper.videos={tmp_path}", "paper.proposals=8")
    write(tmp_path, {"broken.mp4": "no video"})
    with pytest.raises(UserError, match=r"broken\.mp4 cannot be read"):
        paper("self_training", f"paper.videos={tmp_path}")
