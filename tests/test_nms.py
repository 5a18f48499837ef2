import numpy as np
import pytest
import shapely
import torch
from helpers import TINY, box, iou, star, turned
from torchvision.ops import nms

from curvebench.common.annotations import Detection, Word
from curvebench.common.geometry import corners
from curvebench.common.nms import greedy_nms, locality_aware_nms
from curvebench.suite.checks import Trial
from curvebench.suite.settings import read_settings

SEEDS = range(8)
STRIPS = [turned(box(10, 56, 118, 68), np.pi / 4) + shift for shift in ((-6, 6), (6, -6))]


def test_a_word_inside_a_line_survives_polygon_nms_but_not_mask_nms():
    line, word = Detection(box(0, 0, 100, 10), 0.9), Detection(box(40, 0, 60, 10), 0.8)
    assert greedy_nms([word, line], 0.5, "polygon") == [line, word]
    assert greedy_nms([word, line], 0.5, "mask") == [line]


def test_only_an_overlap_above_the_threshold_suppresses():
    pair = [Detection(box(0, 0, 100, 10), 0.9), Detection(box(0, 0, 25, 10), 0.8)]
    assert [len(greedy_nms(pair, threshold)) for threshold in (0.249, 0.25)] == [1, 2]


def test_parallel_slanted_strips_survive_all_but_box_nms():
    strips = [Detection(strip, 0.9) for strip in STRIPS]
    kept = {kind: len(greedy_nms(strips, 0.2, kind)) for kind in ("box", "inclined", "mask", "polygon")}
    assert kept == {"box": 1, "inclined": 2, "mask": 2, "polygon": 2}
    assert len(locality_aware_nms(np.array(STRIPS), np.ones(2), 0.2, 10)) == 2


def test_inclined_nms_sees_a_hollow_as_filled():
    hollow = Detection(np.array([[0.0, 0], [30, 0], [30, 30], [25, 30], [25, 5], [5, 5], [5, 30], [0, 30]]), 0.9)
    pair = [hollow, Detection(box(6, 6, 24, 30), 0.8)]
    assert [len(greedy_nms(pair, 0.3, kind)) for kind in ("inclined", "polygon")] == [1, 2]


@pytest.mark.parametrize("kind", ["box", "inclined", "polygon"])
@pytest.mark.parametrize("seed", SEEDS)
def test_on_upright_boxes_the_kinds_agree_with_torchvision(kind, seed):
    random = np.random.default_rng(seed)
    starts, scores = random.uniform(0, 100, (40, 2)), random.random(40)
    boxes = np.hstack([starts, starts + random.uniform(5, 60, (40, 2))])
    detections = list(map(Detection, corners(boxes), scores))
    expected = nms(torch.from_numpy(boxes), torch.from_numpy(scores), 0.3)
    assert greedy_nms(detections, 0.3, kind) == [detections[k] for k in expected]


@pytest.mark.parametrize("kind", ["polygon", "mask"])
@pytest.mark.parametrize("seed", SEEDS)
def test_concave_polygons_agree_with_the_plain_loop(kind, seed):
    def overlap(one, other):
        one, other = shapely.Polygon(one.polygon), shapely.Polygon(other.polygon)
        return (one & other).area / (min(one.area, other.area) if kind == "mask" else (one | other).area)

    random = np.random.default_rng(seed)
    detections = [Detection(star(random, random.uniform(0, 120, 2)), random.random()) for _ in range(25)]
    expected = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if all(overlap(detection, kept) <= 0.2 for kept in expected):
            expected.append(detection)
    assert greedy_nms(detections, 0.2, kind) == expected
    assert greedy_nms([], 0.2, kind) == []


def test_a_self_crossing_polygon_is_dropped_and_suppresses_nothing():
    good = Detection(box(0, 0, 10, 10), 0.5)
    assert greedy_nms([Detection(box(0, 0, 10, 10)[[0, 2, 1, 3]], 0.9), good], 0.1) == [good]


def test_locality_aware_nms_weighs_corners_by_score():
    (merged,) = locality_aware_nms(np.array([box(0, 0, 10, 10), box(2, 0, 12, 10)]), np.array([0.9, 0.6]), 0.2, 10)
    assert merged.polygon == pytest.approx(box(0.8, 0, 10.8, 10))
    assert merged.score == pytest.approx(1.5)


@pytest.mark.parametrize("name", ["east", "fots", "mask_rcnn", "ctd_tloc", "ftsn"])
def test_the_kind_is_chosen_by_config(name):
    papers = [read_settings([f"paper={name}", f"paper.nms={kind}", *TINY]).paper for kind in ("box", "inclined")]
    assert [len(Trial(paper).round_trip([Word(strip) for strip in STRIPS])) for paper in papers] == [1, 2]


def test_locality_aware_nms_averages_corresponding_corners_and_adds_scores():
    candidates = np.array([box(0, 0, 40, 10), np.roll(box(4, 0, 44, 10), 1, axis=0), box(100, 0, 140, 10)])
    merged, alone = locality_aware_nms(candidates, np.array([0.9, 0.3, 0.5]), 0.2, 10)
    assert merged.polygon == pytest.approx(box(1, 0, 41, 10))
    assert (merged.score, alone.score) == pytest.approx((1.2, 0.5))


@pytest.mark.parametrize("seed", SEEDS)
def test_locality_aware_nms_merges_exactly_above_the_threshold(seed):
    random = np.random.default_rng(seed)
    pair = np.array([turned(box(0, 0, 40, 20), random.uniform(-3, 3)) + random.uniform(-4, 4, 2) for _ in range(2)])
    best = [locality_aware_nms(pair, np.ones(2), iou(*pair) + gap, 10)[0].score for gap in (-1e-6, 1e-6)]
    assert best == [2, 1]


@pytest.mark.parametrize("seed", range(40))
def test_the_overlap_of_concave_polygons_is_exact_in_either_winding(seed):
    random = np.random.default_rng(seed)
    one, other = star(random).round(seed % 2 * 9), star(random, (55, 45))[:: (-1) ** (seed // 2)].round(seed % 2 * 9)
    pair = [Detection(one + 4000, 0.9), Detection(other + 4000, 0.8)]
    assert [len(greedy_nms(pair, iou(one, other) + gap)) for gap in (-1e-8, 1e-8)] == [1, 2]
