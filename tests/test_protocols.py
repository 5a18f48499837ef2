import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import shapely
from helpers import box, iou, star, turned

from curvebench.common.errors import UserError
from curvebench.protocols import PROTOCOLS, Detection, Evaluator, Word, evaluate
from curvebench.protocols.intersection import shared_areas
from curvebench.suite.folders import PACKAGES

WORD = box(0, 0, 100, 20)
BOW_TIE = np.array([[0, 0], [30, 10], [30, 0], [0, 20]], float)


def credits(truth, found, protocol):
    """Recall credit, counted words, precision credit, counted detections."""
    return pytest.approx(evaluate([truth], [found], protocol).tallies[0].tolist(), abs=1e-6)


def random_images(seed):
    """Words on a grid, and detections that are shifted, doubled, stretched over two words, or missing."""
    random, truth, found = np.random.default_rng(seed), [], []
    for _ in range(6):
        words = [Word(star(random, (70 * k, 300)), "word", random.random() < 0.2) for k in range(random.integers(6))]
        picks = [word for word in words for _ in range(random.integers(3))]
        shapes = [
            w.polygon + random.normal(0, 3, 2) + (w.polygon - w.polygon[0]) * (random.random() < 0.2, 0) for w in picks
        ]
        truth.append([*words, Word(box(0, 500, 90, 520), "last")])
        found.append([Detection(shape, random.random(), random.choice(["word", "ward"])) for shape in shapes])
    return truth, found


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("seed", range(5))
def test_the_truth_scores_one_against_itself(protocol, seed):
    truth, _ = random_images(seed)
    itself = [[Detection(word.polygon, text=word.text) for word in image] for image in truth]
    assert evaluate(truth, itself, protocol).f == pytest.approx(1)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("seed", range(5))
def test_winding_first_vertex_and_image_order_change_nothing(protocol, seed):
    truth, found = random_images(seed)
    random = np.random.default_rng(seed)
    order = random.permutation(len(truth))

    def renumbered(polygon):
        return np.roll(polygon[:: random.choice([-1, 1])], random.integers(9), axis=0)

    moved_truth = [[Word(renumbered(w.polygon), w.text, w.ignored) for w in truth[i]] for i in order]
    moved_found = [[Detection(renumbered(d.polygon), d.score, d.text) for d in found[i]] for i in order]
    before, after = evaluate(truth, found, protocol), evaluate(moved_truth, moved_found, protocol)
    assert after.tallies == pytest.approx(before.tallies[order])
    assert after.intervals["f"] == pytest.approx(before.intervals["f"])
    assert after.ap == pytest.approx(before.ap)


@pytest.mark.parametrize("seed", range(10))
def test_iou_agrees_with_the_plain_loop(seed):
    truth, found = random_images(seed)
    truth = [[Word(word.polygon) for word in image] for image in truth]
    expected = []
    for image, (words, detections) in enumerate(zip(truth, found, strict=True)):
        free = sorted(range(len(detections)), key=lambda d: -detections[d].score)
        for g, word in enumerate(words):
            for d in [d for d in free if iou(word.polygon, detections[d].polygon) > 0.5][:1]:
                free.remove(d)
                expected.append([image, g, d])
    assert evaluate(truth, found).matches.tolist() == expected


@pytest.mark.parametrize("seed", range(6))
def test_shared_areas_agree_with_geos(seed):
    random = np.random.default_rng(seed)
    outlines = [
        star(random, random.uniform(0, 60, 2) + 3000 * (seed // 3))[:: random.choice([-1, 1])] for _ in range(2000)
    ]
    if seed % 3:  # on a coarse grid, edges coincide, stand upright and cross themselves
        outlines = [(outline / 10).round() * 10 for outline in outlines]
    ones, others = shapely.buffer(shapely.make_valid([shapely.Polygon(outline) for outline in outlines]), 0).reshape(
        2, -1
    )
    assert shared_areas(ones, others) == pytest.approx(shapely.area(shapely.intersection(ones, others)), abs=1e-8)
    assert shared_areas(ones, ones) == pytest.approx(shapely.area(ones), abs=1e-8)


def test_iou_takes_the_first_fit_and_half_is_not_enough():
    assert evaluate([[WORD]], [[box(0, 0, 60, 20), WORD]]).matches.tolist() == [[0, 0, 0]]
    assert credits([WORD], [box(0, 0, 50, 20)], "iou") == [0, 1, 0, 1]


def test_a_detection_is_ignored_on_one_ignored_region_and_not_on_their_union():
    ignored = [Word(box(0, 0, 40, 20), ignored=True), Word(box(60, 0, 100, 20), ignored=True)]
    assert credits(ignored, [box(0, 0, 60, 20)], "iou") == [0, 0, 0, 0]
    assert credits(ignored, [WORD], "iou") == [0, 0, 0, 1]


def test_average_precision_is_not_interpolated():
    words = [WORD + np.array([0, 50 * k]) for k in range(3)]
    found = [Detection(words[0], 0.9), Detection(WORD + 500, 0.8), Detection(words[1], 0.7)]
    assert evaluate([words], [found]).ap == pytest.approx((1 + 2 / 3) / 3)
    assert evaluate([words], [words]).ap is None


@pytest.mark.parametrize(
    ("protocol", "split", "merge"),
    [
        ("deteval", [0.8, 1, 1.6, 2], [1.6, 2, 0.8, 1]),
        ("deteval-psenet", [0.8, 1, 1.6, 2], [1.6, 2, 0.8, 1]),
        ("deteval-ic13", [0.8, 1, 1.6, 2], [2, 2, 1, 1]),
        ("iou", [0, 1, 0, 2], [0, 2, 0, 1]),
    ],
)
def test_credit_for_splits_and_merges(protocol, split, merge):
    halves = [box(0, 0, 48, 20), box(52, 0, 100, 20)]
    assert credits([WORD], halves, protocol) == split
    assert credits(halves, [WORD], protocol) == merge


@pytest.mark.parametrize(
    ("right", "matching"),
    [(70.4, {"deteval-psenet"}), (75, {"deteval", "deteval-psenet"}), (220, {"deteval-2017"})],
)
def test_the_detevals_differ_in_thresholds_and_rounding(right, matching):
    names = ("deteval", "deteval-psenet", "deteval-2017")
    assert {name for name in names if evaluate([[WORD]], [[box(0, 0, right, 20)]], name).f} == matching


def test_pascal_and_ctw1500_look_only_at_the_best_word():
    words = [WORD, box(0, 0, 90, 20)]
    assert credits(words, [WORD, WORD], "iou") == [2, 2, 2, 2]
    assert credits(words, [WORD, WORD], "pascal") == [1, 2, 1, 2] == credits(words, [WORD, WORD], "ctw1500")


def test_self_crossing_detections_follow_each_protocol():
    assert credits([box(0, 0, 20, 20)], [BOW_TIE], "ctw1500") == [0, 1, 0, 0]
    assert credits([box(0, 0, 20, 20)], [BOW_TIE], "iou") == [1, 1, 1, 1]  # 200 shared of 400 + 150 - 200


def test_td500_compares_upright_boxes_and_the_angle():
    assert [evaluate([[WORD]], [[turned(WORD, angle)]], "td500").f for angle in (0.38, 0.4)] == [1, 0]
    assert evaluate([[WORD]], [[turned(WORD, 0.38)]], "iou").f == 0


def test_tiou_charges_for_cutting_a_word_and_for_covering_another():
    assert credits([WORD], [box(0, 0, 80, 20)], "tiou") == [0.64, 1, 0.8, 1]
    assert credits([WORD, box(100, 0, 200, 20)], [box(0, 0, 125, 20)], "tiou") == [0.8, 2, 0.64, 1]


@pytest.mark.parametrize(
    ("true", "read", "end_to_end", "spotting"),
    [
        ("Exit", "EXIT", [1, 1], [1, 1]),
        ("(Exit)", "exit", [1, 1], [1, 1]),
        ("Exit", "exit!", [0, 1], [0, 1]),
        ("Joe's", "joe", [0, 1], [1, 1]),
        ("B12", "b12", [1, 1], [0, 0]),
        ("to", "to", [1, 1], [0, 0]),
    ],
)
def test_transcripts(true, read, end_to_end, spotting):
    for protocol, expected in (("e2e", end_to_end), ("wordspotting", spotting)):
        assert credits([Word(WORD, true)], [Detection(WORD, text=read)], protocol) == expected * 2


def test_the_interval_is_that_of_a_binomial_share():
    score = evaluate([[WORD]] * 400, [[WORD], []] * 200)
    assert score.intervals["recall"] == pytest.approx((0.5 - 0.049, 0.5 + 0.049), abs=0.008)


def test_every_kind_of_mistake_is_told_apart():
    def row(k, left=0, right=100):
        return box(left, 50 * k, right, 50 * k + 20)

    truth = [row(0), row(1), row(2), row(3, 0, 45), row(3, 55), row(4)]
    found = [row(0), row(2, 0, 45), row(2, 55), row(3), row(4, 0, 40), row(5)]
    mistakes = Evaluator([[], list(map(Word, truth))], [[], list(map(Detection, found))]).mistakes()
    assert mistakes.words == [[], [None, "missed", "split", "merged", "merged", "loose"]]
    assert mistakes.detections == [[], [None, "split", "split", "merged", "loose", "false"]]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_nothing_found_and_degenerate_shapes_score_zero(protocol):
    truth = [[Word(WORD, "word"), Word([[5, 5]], ignored=True)], []]
    assert evaluate(truth, [[], []], protocol).f == 0
    assert evaluate(truth, [[Detection([[1, 1], [2, 2], [3, 3]], text="word")], []], protocol).f == 0


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ([[[0, 0, 10, 10]]], "a box as 4 corners"),
        ([[[[0, 0], [1, np.nan], [2, 0]]]], "Image 0, region 0: coordinates must be finite"),
        ([[Detection(WORD, np.nan)]], "score nan"),
        ([["text"]], "neither a Detection"),
        ([[], []], "1 images and predictions for 2"),
        ([[WORD[:, ::-1]]], "x and y exchanged"),
        ([[np.zeros((10_001, 2))]], "10,000 vertices"),
    ],
)
def test_bad_arrays_are_refused(found, message):
    with pytest.raises(UserError, match=message):
        evaluate([[WORD]], found)


def test_a_crowded_image_needs_no_table_of_all_pairs():
    words = [box(30 * (k % 100), 20 * (k // 100), 30 * (k % 100) + 25, 20 * (k // 100) + 15) for k in range(5000)]
    tracemalloc.start()
    score = evaluate([words], [[word + 1 for word in words]])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert score.f == 1
    assert peak < 5000 * 5000  # less than a byte a pair


def test_piles_of_detections_are_refused():
    with pytest.raises(UserError, match="Apply NMS"):
        evaluate([[WORD] * 2000], [[WORD] * 2000])


def test_the_documented_example():
    names = {}
    exec((PACKAGES / "docs/evaluate.md").read_text().split("```python")[1].split("```")[0], names)
    assert names["score"].ap == 1


def test_the_python_interface_imports_only_numpy_and_shapely():
    code = "import sys, curvebench.protocols; print({'torch', 'cv2', 'numba', 'scipy', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "set()\n"
