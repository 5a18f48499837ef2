"""Values that follow from each paper's equations."""

import numpy as np
import pytest
import torch
from helpers import TINY, arc, box, iou, turned

from curvebench.common.annotations import Word
from curvebench.common.errors import UserError
from curvebench.common.geometry import min_area_rectangle
from curvebench.common.paper import Labels
from curvebench.papers.dbnet.network import DeformableConv
from curvebench.papers.east import balanced_cross_entropy, quad_loss
from curvebench.papers.fots.decoder import greedy_text, nearest_word, read_lexicon
from curvebench.papers.fots.recogniser import Recogniser, roi_rotate, spacing_loss, spell
from curvebench.papers.msr.decoder import alpha_shape
from curvebench.papers.psenet.decoder import expand_scales
from curvebench.suite.settings import read_settings


def encoded(name, polygons, *switches):
    paper = read_settings([f"paper={name}", *TINY, "budget.architecture.stride=1", *switches]).paper
    targets, given_up = paper.encode(Labels((128, 256), [Word(polygon) for polygon in polygons]))
    return paper, targets, given_up


def extent(mask):
    rows, columns = np.nonzero(np.asarray(mask))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_textsnake_trims_its_line_by_half_a_radius():
    _, targets, _ = encoded("textsnake", [box(20, 40, 180, 80)])
    assert extent(targets.center_line) == (30, 54, 170, 66)
    assert targets.geometry[:, 60, 100].tolist() == pytest.approx([20, 1, 0])


def test_textsnake_follows_a_horseshoe():
    word = arc(128, 64, 45, 20, 4.5, 15)
    paper, targets, _ = encoded("textsnake", [word])
    (found,) = paper.decode(paper.ideal(targets), 0.5)
    assert iou(found.polygon, word) > 0.88


def test_psenet_kernels_are_nested_at_the_papers_distances():
    _, targets, _ = encoded("psenet", [box(20, 40, 180, 80)], "paper.kernels=3")
    assert [extent(kernel) for kernel in targets.kernels] == [(32, 52, 168, 68), (27, 47, 173, 73), (20, 40, 180, 80)]


def test_psenet_labels_advance_together():
    seeds = np.array([[1, 0, 0, 0, 0, 2, 0, 0]], np.int32)
    assert expand_scales(seeds, np.array([[[1, 1, 1, 1, 1, 1, 0, 1]]], bool)).tolist() == [[1, 1, 1, 2, 2, 2, 0, 0]]


@pytest.mark.parametrize("name", ["textsnake", "psenet", "textfield", "msr", "dbnet", "east", "fots"])
def test_touching_words_stay_apart(name):
    paper, targets, _ = encoded(name, [box(20, 20, 120, 50), box(20, 50, 120, 80), box(120, 20, 220, 50)])
    assert len(paper.decode(paper.ideal(targets), paper.thresholds[2])) == 3


def test_a_word_that_shrinking_erases_is_ignored_and_counted():
    _, targets, given_up = encoded("psenet", [box(20, 40.4, 180, 41.6)])
    assert given_up == 1
    assert not targets.kernels.any()
    assert extent(~targets.valid) == (20, 40, 180, 42)


def test_dbnet_threshold_peaks_on_the_border_and_growing_falls_short():
    paper, targets, _ = encoded("dbnet", [box(20, 50, 220, 70)], "paper.grow_ratio=1.5")
    distance = 4000 * 0.84 / 440
    assert targets.threshold[[50, 60, 0], 100].tolist() == pytest.approx([0.7 - 0.2 / distance, 0.3, 0.3])
    (found,) = paper.decode(paper.ideal(targets), 0.3)
    assert np.ptp(found.polygon[:, 1]) / 20 == pytest.approx(0.5, abs=0.1)


def test_a_deformable_convolution_starts_as_the_plain_one():
    plain, features = torch.nn.Conv2d(4, 4, 3, 2, 1, bias=False), torch.randn(1, 4, 8, 8)
    assert torch.allclose(DeformableConv(plain)(features), plain(features), atol=1e-5)


def test_textfield_points_inward_and_weighs_words_alike():
    _, targets, _ = encoded("textfield", [box(20, 20, 120, 60), box(150, 20, 170, 30)])
    assert targets.field[:, 22, 70].tolist() == pytest.approx([0, 1])
    assert targets.field[:, 40, 118].tolist() == pytest.approx([-1, 0])
    assert targets.weight[20:60, 20:120].sum() == pytest.approx(targets.weight[20:30, 150:170].sum())


def test_msr_points_from_the_central_half_to_the_border():
    _, targets, _ = encoded("msr", [box(20, 40, 180, 80)])
    assert extent(targets.central) == (30, 50, 170, 70)
    assert targets.offsets[:, 52, 100].tolist() == pytest.approx([0, -12.5])


def test_an_alpha_shape_is_concave_and_a_line_has_none():
    word = arc(0, 0, 80, 20, 3, 40)
    assert iou(alpha_shape(word, 30), word) > 0.99
    assert alpha_shape(np.array([[0.0, 0], [1, 1], [2, 2]]), 30) is None


def test_east_quad_loss_takes_the_best_corner_order():
    true = torch.tensor(box(0, 0, 10, 5)).view(1, 8, 1)
    assert quad_loss(true.roll(2, dims=1), true).item() == 0
    assert quad_loss(true + 1, true).item() == pytest.approx(8 * 3.5 / (8 * 20))


def test_east_balances_positives_against_negatives():
    core, logits = torch.arange(100) < 10, torch.ones(100)
    expected = (np.log1p(np.exp(-1)) + np.log1p(np.exp(1))) / 2
    assert balanced_cross_entropy(logits, core, torch.ones_like(core)).item() == pytest.approx(expected)


def test_roi_rotate_samples_along_the_turned_word():
    rows, columns = np.mgrid[:64, :96] + 0.5
    coordinates = torch.tensor(np.stack([columns, rows]))[None].float()
    word = min_area_rectangle(turned(box(20, 24, 68, 40), 0.4))
    strip, starts = roi_rotate(torch.cat([0 * coordinates, coordinates]), np.array([word, word]), np.array([0, 1]))
    across, down = (word[1] - word[0]) / 24, (word[3] - word[0]) / 8
    for row, column in ((0, 0), (7, 23), (2, 10)):
        expected = word[0] + (column + 0.5) * across + (row + 0.5) * down
        assert strip[0, :, row, starts[1] + column].tolist() == pytest.approx(expected, abs=1e-3)
    assert not strip[..., : starts[1]].any()


def test_a_word_reads_the_same_whatever_is_read_with_it():
    torch.manual_seed(0)
    recogniser, features = Recogniser(4, 16).eval(), torch.randn(1, 4, 40, 80)
    boxes = np.array([box(2, 2, 14, 10), box(2, 20, 70, 28)])
    together, columns = recogniser(features, boxes, np.zeros(2, int))
    alone, _ = recogniser(features, boxes[:1], np.zeros(1, int))
    assert columns.tolist() == [12, 68]
    assert torch.allclose(together[:12, 0], alone[:, 0], atol=1e-5)


def test_the_spacing_loss_spreads_each_words_letters_over_its_columns():
    scores = torch.zeros(4, 2, 5)
    for column, word, letter in ((0, 0, 1), (1, 0, 1), (2, 0, 2), (3, 0, 2), (0, 1, 4), (1, 1, 4)):
        scores[column, word, [0, letter]] = 50  # a likely blank costs nothing
    letters, lengths, columns = np.array([1, 2, 4]), np.array([2, 1]), np.array([4, 2])
    assert spacing_loss(scores, letters, lengths, columns).item() == pytest.approx(0)
    assert spacing_loss(scores, np.array([1, 2, 3]), lengths, columns).item() == pytest.approx(50 / 3)


def test_ctc_labels_and_the_lexicon(tmp_path):
    b, o, k = spell("bok")
    assert greedy_text(np.array([b, b, 0, o, 0, o, o, k])) == "BOOK"
    assert spell("café") == []
    (tmp_path / "words.txt").write_bytes(b"\xef\xbb\xbfbook\r\n\r\nLook \r\n")
    assert [nearest_word(text, read_lexicon(tmp_path / "words.txt")) for text in ("B00K", "LOK")] == ["BOOK", "LOOK"]
    (tmp_path / "latin.txt").write_bytes(b"caf\xe9")
    with pytest.raises(UserError, match="not UTF-8"):
        read_lexicon(tmp_path / "latin.txt")
