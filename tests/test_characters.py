"""The rules that guess, link and group characters."""

import numpy as np
import pytest
import torch
from helpers import TINY, box, iou, write

from curvebench.common.annotations import Scene, Word
from curvebench.common.characters.detector import Characters, even_cut
from curvebench.common.characters.grouping import gaps, local_pairs, text_flow, word_outline
from curvebench.common.errors import UserError
from curvebench.common.geometry import bounds, corners
from curvebench.common.loader import collate
from curvebench.datasets.characters import with_icdar2013_characters
from curvebench.papers.cenet import contrastive_loss, refined_cut
from curvebench.papers.wordsup import best_mask, mask_score
from curvebench.suite.checks import Trial, picture
from curvebench.suite.settings import read_settings


def paper(name, *overrides):
    return read_settings([f"paper={name}", *TINY, *overrides]).paper


def squares(*places, side=10):
    return np.array([[x, y, x + side, y + side] for x, y in places], float)


def found(boxes, scores=0.9, vectors=0.0):
    return Characters(boxes, np.ones(len(boxes)) * scores, np.ones((len(boxes), 1)) * np.reshape(vectors, (-1, 1)))


def listed(groups):
    return sorted(group.tolist() for group in groups)


def test_a_word_is_cut_evenly_by_its_transcript_or_else_by_its_length():
    assert bounds(even_cut(Word(box(0, 0, 30, 10), "abc"))) == pytest.approx(squares((0, 0), (10, 0), (20, 0)))
    assert len(even_cut(Word(box(0, 0, 40, 10)))) == 6


def test_within_a_word_only_the_known_characters_teach():
    word = Word(box(0, 0, 96, 32), characters=corners(squares((0, 0), side=32)), confidence=0.5)
    targets, _ = Trial(paper("wordsup")).encode([word])
    assert targets.confidence.nonzero().tolist() == [[row, column] for row in range(2, 6) for column in range(2, 6)]
    assert targets.confidence.max() == 0.5 == pytest.approx(targets.weight.sum().item())
    assert targets.distances[:, 2, 3].tolist() == [2.5, 4.5, 5.5, 3.5]
    assert "".join(".x"[valid] for valid in targets.valid[3].tolist()) == "x.xxxx.xxx" + "." * 14 + "x" * 8


@pytest.mark.parametrize("name", ["cenet", "wordsup"])
def test_a_network_that_finds_nothing_is_judged_on_three_negatives_for_each_positive(name):
    method, maps = paper(name), torch.zeros(1, 6, 32, 32)
    maps[:, 0] = -torch.linspace(9, 9.01, 1024).view(32, 32)  # the hinge is 0 on every negative
    targets = collate([Trial(method).encode([Word(box(0, 0, 32, 32), "A")])[0]])
    assert method.map_losses(maps, targets)["score"].item() == pytest.approx(
        {"cenet": 16, "wordsup": 9}[name] / 4, 0.01
    )


def test_a_doubtful_word_counts_less():
    trial = Trial(paper("wordsup"))
    words = [Word(box(0, 0, 32, 32), "A", confidence=confidence) for confidence in (1, 0.25)]
    sure, doubtful = (trial.losses(trial.network(), picture([]), [trial.encode([word])[0]]) for word in words)
    assert doubtful["box"].item() == pytest.approx(sure["box"].item() / 4)
    assert doubtful["score"] < sure["score"]


def test_pairs_are_the_five_nearest_within_five_diagonals():
    assert local_pairs(squares((0, 0), (70, 0), (141, 0))).tolist() == [[0, 1]]
    row = local_pairs(squares(*[(10 * k, 0) for k in range(12)]))
    assert row[row[:, 0] == 0, 1].tolist() == [1, 2, 3, 4, 5]


def test_a_gap_is_measured_in_characters_and_only_between_like_sizes():
    boxes = np.vstack([squares((0, 0), (13, 0)), squares((30, 0), side=21)])
    assert gaps(boxes, np.array([[0, 1], [1, 2]])).tolist() == pytest.approx([0.3, np.inf])


def test_text_flow_splits_at_gaps_keeps_to_its_row_and_drops_weak_strays():
    boxes = squares((0, 0), (11, 0), (22, 0), (40, 0), (51, 0), (5, 12), (16, 12), (90, 90), (200, 200))
    scores = np.array([0.9, 0.3, 0.9, 0.9, 0.9, 0.9, 0.9, 0.6, 0.7])
    assert listed(text_flow(boxes, scores, 0.35, 45)) == [[0, 1, 2], [3, 4], [5, 6], [8]]
    assert listed(text_flow(boxes[:5], scores[:5], 0.8, 45)) == [[0, 1, 2, 3, 4]]
    assert text_flow(boxes[:0], scores[:0], 0.35, 45) == []


def test_an_outline_is_level_straight_or_bent():
    level = word_outline(np.array([[0, 0, 10, 12], [10, 2, 20, 12], [20, 2, 30, 13.0]]))
    assert iou(level, box(0, 0, 30, 13)) == pytest.approx(1)
    slanted = word_outline(squares((0, 0), (8, 6), (16, 12)))
    assert iou(slanted, [[4, -2], [28, 16], [22, 24], [-2, 6]]) == pytest.approx(1)
    assert len(word_outline(squares((0, 20), (8, 9), (20, 2), (32, 2), (44, 9), (52, 20)))) == 12


def test_the_contrastive_loss():
    embeddings, words = torch.tensor([0.0, 0.8, 1.05, 9]).view(1, 1, 1, 4), torch.tensor([[[1, 1, 2, 2]]])
    loss = contrastive_loss(embeddings, words, torch.tensor([[[0, 1], [1, 2], [0, 2], [0, 0]]]))
    assert loss.item() == pytest.approx(0.2**2 + (0.75**2 + 0) / 2, abs=1e-5)


def test_cenet_links_by_embedding_or_by_geometry():
    characters = found(squares((0, 0), (11, 0), (22, 0), (40, 0), (51, 0)), [0.9] * 4 + [0.4], [0, 0.5, 2, 2.5, 2.5])
    assert listed(paper("cenet").groups(characters, 0.6)) == [[0, 1], [2, 3]]
    assert listed(paper("cenet", "paper.links=geometry").groups(characters, 0.6)) == [[0, 1, 2], [3]]


def test_cenet_refines_matched_cuts_and_keeps_the_words_height():
    predictions = found(np.array([[1.0, 1, 9, 9], [11, 0, 21, 10], [26, 0, 36, 10]]), [0.9, 0.1, 0.9])
    cut = refined_cut(Word(box(0, 0, 30, 10), "abc"), predictions)
    assert bounds(cut) == pytest.approx(np.array([[1, 0, 9, 10], [10, 0, 20, 10], [20, 0, 30, 10]]))


def test_wordsups_score_is_coverage_and_straightness():
    assert mask_score(squares((0, 0), (10, 0)), box(0, 0, 40, 10), 0.5) == pytest.approx(0.5 * 0.5 + 0.5)
    assert mask_score(squares((0, 0)), box(0, 0, 40, 10), 0.5) == pytest.approx(0.5 * 0.25 + 0.5)
    block = squares((0, 0), (20, 0), (0, 10), (20, 10))
    assert mask_score(block, box(0, 0, 30, 20), 0.2) == pytest.approx(0.2 + 0.8 * (1 - 1 / 4))


def test_wordsup_cuts_off_a_stray_character():
    row = squares((0, 0), (18, 0), (36, 0), side=18)
    boxes, score = best_mask(found(np.vstack([row, [[25, 15, 29, 19]]])), box(0, 0, 54, 18), 0.5)
    assert (boxes.tolist(), score) == (row.tolist(), pytest.approx(1))


def test_wordsup_guesses_only_within_counted_words():
    words = [Word(box(0, 0, 40, 10)), Word(box(0, 50, 40, 60), ignored=True), Word(box(0, 90, 40, 100))]
    guessed = paper("wordsup").guess(
        words, found(squares((0, 0), (10, 0), (20, 0), (0, 50), (70, 0)), [0.9, 0.9, 0.1, 1, 1])
    )
    assert [len(word.characters) for word in guessed] == [2, 0, 0]
    assert guessed[0].confidence == pytest.approx(0.75)


def test_wetext_mines_sure_characters_anywhere_or_doubtful_ones_inside_boxes():
    boxes = squares((0, 0), (10, 1.9), (20, 2.1), (30, 0), (70, 0))
    characters = found(boxes, [0.3, 0.6, 0.4, 0.15, 0.9])
    semi = paper("wetext", "paper.mining=semi").guess([], characters)
    assert [bounds(word.characters[0]).tolist() for word in semi] == boxes[[1, 4]].tolist()
    (weak,) = paper("wetext").guess([Word(box(0, 0, 40, 10))], characters)
    assert bounds(weak.characters).tolist() == boxes[:2].tolist()


def test_icdar_2013s_characters_join_their_words(tmp_path):
    rows = '\ufeff9 9 9 5 5 0 0 10 10 "A"\r\n1 2 3 15 5 10 0 20 10 """\r\n\r\n'
    rows += '#1 2 3 5 5 0 0 9 9 " "\r\n7 7 7 5 55 0 50 10 60 "B"\r\n'
    folder = write(tmp_path / "icdar2013/Challenge2_Training_Task2_GT", {"100_GT.txt": rows})
    scenes = [Scene("100", tmp_path / "100.jpg", (Word(box(0, 0, 20, 10)), Word(box(0, 50, 10, 60))))]
    (scene,) = with_icdar2013_characters(scenes, tmp_path)
    assert [bounds(word.characters).tolist() for word in scene.words] == [
        [[0, 0, 10, 10], [10, 0, 20, 10]],
        [[0, 50, 10, 60]],
    ]
    write(folder, {"100_GT.txt": "0 0 10 10 A"})
    with pytest.raises(UserError, match="line 1: expected R G B"):
        with_icdar2013_characters(scenes, tmp_path)
