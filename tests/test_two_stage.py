"""The two-stage core, and what is each paper's own."""

import json

import numpy as np
import pytest
import torch
from helpers import TINY, arc, box, iou, records, write
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, Matcher
from torchvision.ops import box_iou, roi_align

from curvebench.common.annotations import Word
from curvebench.common.geometry import bounds
from curvebench.common.loader import collate
from curvebench.common.two_stage import proposals
from curvebench.common.two_stage.aligning import align
from curvebench.common.two_stage.boxes import BACKGROUND, NEITHER, assign
from curvebench.common.two_stage.detector import Candidates, Sample
from curvebench.common.two_stage.masks import mask_outline, moved_masks, word_mask
from curvebench.datasets.custom import object_scenes
from curvebench.papers.ctd_tloc import VertexHead, vertex_offsets, vertices_at
from curvebench.papers.ftsn.decoder import voted_masks
from curvebench.papers.ftsn.network import InsideOutside, class_and_mask
from curvebench.papers.mask_pan import GlobalAttentionUpsample
from curvebench.papers.slpr.decoder import from_all_points, from_long_sides
from curvebench.papers.slpr.lines import crossings
from curvebench.papers.spcnet import TextContext, rescored
from curvebench.suite.checks import Trial
from curvebench.suite.settings import read_settings
from curvebench.suite.workshop import SharedWorkshop

NONE = torch.zeros(0, 4)


def paper(name, *overrides):
    return read_settings([f"paper={name}", *TINY, *overrides]).paper


def boxes(*rows):
    return torch.tensor(rows, dtype=torch.float32)


@pytest.mark.parametrize("seed", range(6))
def test_anchors_are_matched_as_torchvision_would(seed):
    torch.manual_seed(seed)
    anchors = proposals.anchor_boxes((128, 128), (8, 16), ((16,), (64,)), (0.5, 1, 4), torch.device("cpu"))
    starts = torch.rand(4, 2) * 80
    true = torch.cat([starts, starts + 2 + torch.rand(4, 2) * 46], dim=1)
    matches = proposals.MATCHER(box_iou(true, anchors))
    expected = torch.where(matches >= 0, matches + 1, torch.where(matches == -1, BACKGROUND, NEITHER))
    assert assign(anchors, true, NONE, (128, 128), proposals.MATCHER).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_anchors_are_drawn_as_torchvision_would(seed):
    torch.manual_seed(seed)
    shares = torch.tensor([[1, 8, 0.1], [1, 1, 3], [1, 9, 0], [9, 1, 0.2], [1, 0, 0]])  # of neither, background, text
    assigned = torch.multinomial(shares, 900, replacement=True) - 1
    torch.manual_seed(seed)
    text, background = (torch.cat(masks) for masks in BalancedPositiveNegativeSampler(256, 0.5)(list(assigned)))
    torch.manual_seed(seed)
    expected = [torch.where(mask)[0].tolist() for mask in (text | background, text)]
    assert [places.tolist() for places in proposals.draw_anchors(assigned)] == expected


def test_anchor_ratios_are_widths_over_heights_and_outputs_follow_the_anchors_order():
    anchors = proposals.anchor_boxes((32, 48), (16,), ((16,),), (4, 1), torch.device("cpu"))
    logits = torch.zeros(1, 2, 2, 3)
    logits[0, 0, 1, 2] = 9
    objectness = proposals.Objectness.of([logits], [torch.zeros(1, 8, 2, 3)], anchors)
    assert objectness.proposals((32, 48), 1)[0].tolist() == [[16, 12, 48, 20]]


def test_a_box_on_an_ignored_region_is_neither_unless_it_fits_a_word():
    candidates = boxes([0, 0, 20, 10], [0, 10, 20, 20], [13, 10, 33, 20], [15, 10, 35, 20], [-60, 10, 10, 20])
    assigned = assign(candidates, boxes([0, 0, 20, 10]), boxes([0, 0, 20, 20]), (64, 64), Matcher(0.5, 0.5))
    assert assigned.tolist() == [1, NEITHER, NEITHER, BACKGROUND, NEITHER]


def test_each_sampled_roi_gets_its_own_images_word_and_none_lies_on_an_ignored_region():
    method = paper("ctd_tloc")
    images = [
        [Word(box(0, 0, 40, 10))],
        [Word(box(0, 50, 40, 60), ignored=True), Word(box(60, 60, 100, 80), confidence=0.5)],
    ]
    targets = collate([Trial(method).encode(words)[0] for words in images])
    sample = method.sample([boxes([0, 50, 40, 60]), boxes([0, 50, 40, 60])], targets, (128, 128), 8)
    assert sample.rois.tolist() == [[0, 0, 50, 40, 60], [0, 0, 0, 40, 10], [1, 60, 60, 100, 80]]
    assert (sample.classes.tolist(), sample.confidences.tolist()) == ([0, 1, 1], [0, 1, 0.5])
    assert sample.shapes[2, [0, 6, 7, 13]].tolist() == box(60, 60, 100, 80).tolist()


def test_a_cut_word_is_learned_as_its_visible_part():
    targets, _ = Trial(paper("mask_rcnn")).encode([Word(np.array([[88.0, 0], [168, 80], [168, 100], [88, 20]]))])
    assert targets.boxes.tolist() == [[88, 0, 128, 60]]


def test_a_confidence_is_a_soft_target():
    rois = boxes([0, 0, 0, 9, 9], [0, 0, 0, 9, 9], [0, 0, 0, 9, 9])
    sample = Sample(rois, torch.tensor([1, 1, 0]), rois[:, 1:], torch.tensor([1, 0.75, 0]), NONE)
    terms = paper("mask_rcnn").box_losses(torch.zeros(3, 4), torch.tensor([[0.2, 0.8]] * 3).log(), sample)
    assert terms["class"].tolist() == pytest.approx(-np.log([0.8, 0.8**0.75 * 0.2**0.25, 0.2]))
    assert terms["box"].tolist() == [0, 0, 0]


def test_a_mask_is_resampled_onto_a_shifted_roi_and_traced_back():
    word = arc(300, 400, 200, 60, 1.5)
    own = torch.from_numpy(bounds(word)).float()[None]
    roi = own + boxes([-30, -20, 10, 25])
    mask = moved_masks(torch.from_numpy(word_mask(word))[None], own, roi, 28)[0]
    assert iou(mask_outline(roi[0].double().numpy(), mask.numpy(), 0.5), word) > 0.95


def test_only_a_masks_largest_piece_is_reported():
    mask = np.zeros((28, 28), np.float32)
    mask[:, :4] = mask[:, 14:] = 1
    assert iou(mask_outline(np.array([0.0, 0, 28, 28]), mask, 0.5), box(14, 0, 28, 28)) > 0.94


def test_ctd_measures_vertices_from_the_words_corner_in_the_proposals_units():
    vertices, word, proposal = boxes([10, 20], [50, 30])[None], boxes([10, 20, 50, 30]), boxes([0, 0, 80, 20])
    offsets = vertex_offsets(vertices, word, proposal)
    assert offsets.tolist() == [[[-0.5, -0.5], [-0.25, -0.25]]]
    assert vertices_at(offsets, word + 1, proposal).tolist() == (vertices + 1).tolist()


@pytest.mark.parametrize(("tloc", "moved"), [(False, [3]), (True, list(range(14)))])
def test_with_tloc_one_vertexs_maps_move_every_vertex_but_only_in_its_axis(tloc, moved):
    torch.manual_seed(0)
    head, arguments = VertexHead(8, tloc), ([torch.randn(1, 32, 4, 4)], boxes([0, 8, 8, 56, 56]))
    with torch.no_grad():
        before = head(*arguments)
        head.maps.predict.bias[3 * 49 : 4 * 49] += 5
        changed = (head(*arguments) != before)[0]
    assert (changed[:, 0].nonzero()[:, 0].tolist(), changed[:, 1].any()) == (moved, False)


def test_ctd_suppresses_non_polygons():
    shapes = [box(0, 0, 9, 9), box(0, 0, 3, 3), np.array([[0.0, 0], [90, 40], [90, 0], [0, 9]])]
    assert [paper("ctd_tloc").outline(None, shape) is None for shape in shapes] == [False, True, True]


def test_slpr_keeps_each_lines_two_extreme_crossings():
    cup = np.array([[0.0, 0], [15, 0], [15, 65], [65, 65], [65, 0], [80, 0], [80, 80], [0, 80]])
    found = crossings(cup, bounds(cup))
    assert found[:, 0].tolist() == [0] * 7 + [80] * 7
    assert found[:, 1].tolist() == [0, 65, 65, 65, 65, 65, 0] + [80] * 7


@pytest.mark.parametrize("axes", [[0, 1], [1, 0]], ids=["wide", "tall"])
def test_slpr_restores_a_parallelogram_both_ways(axes):
    word = np.array([[0.0, 0], [80, 16], [80, 36], [0, 20]])[:, axes]
    restored = [restore(bounds(word), crossings(word, bounds(word))) for restore in (from_long_sides, from_all_points)]
    assert [len(polygon) for polygon in restored] == [18, 4]
    assert iou(restored[0], word) == pytest.approx(1)
    assert iou(restored[1], word) > 0.9


def test_ftsn_reads_each_cell_from_its_own_bins_maps_at_its_own_place():
    head = InsideOutside(1)
    with torch.no_grad():
        head.predict.weight.fill_(1)
        head.predict.bias.copy_(100 * torch.arange(196))
        cells = head([torch.arange(32.0).expand(1, 1, 32, 32)], boxes([0, 16, 16, 16 + 21 * 8, 16 + 21 * 8]))
    row, column = np.mgrid[:21, :21]
    assert cells[0, 1, 0].numpy() == pytest.approx(100 * (2 * 49 + row // 3 * 7 + column // 3) + column + 2, abs=0.01)


def test_ftsn_scores_by_the_larger_of_inside_and_outside():
    cells = torch.tensor([[[0.0, 0], [1, 1]], [[4, 0], [0, 2]]]).view(1, 2, 2, 1, 2)
    logits, mask = class_and_mask(cells)
    assert (logits.tolist(), mask.tolist()) == ([[1, 3]], [[[-4, 2]]])


def test_mask_voting_weighs_the_agreeing_masks_by_score():
    masks = np.stack([np.full((21, 21), value) for value in (1, 0.2, 0.0)])
    places = np.array([[0.0, 0, 40, 10], [0, 0, 40, 10], [30, 0, 70, 10]])
    ((window, mask),) = voted_masks(Candidates(places, np.array([0.9, 0.3, 0.8]), masks), [0])
    assert window.tolist() == [0, 0, 40, 10]
    assert mask == pytest.approx(np.full((28, 28), 0.8))


def test_global_attention_gates_the_lower_level_by_channel():
    unit, lower, higher = GlobalAttentionUpsample(4, 8), torch.randn(2, 4, 8, 8), torch.full((2, 8, 4, 4), 3.0)
    with torch.no_grad():
        unit.gate[2].weight.zero_()
        unit.gate[2].bias.copy_(torch.tensor([0, 2.0] * 4))
        output = unit(lower, higher)
        assert torch.allclose(output[:, ::2], torch.tensor(3.0))
        assert torch.allclose(output[:, 1::2], 3 + 2 * unit.lower(lower)[:, 1::2])


def test_spcnets_attention_is_the_exponential_of_the_text_probability():
    context, level = TextContext(8), torch.randn(2, 8, 4, 4)
    with torch.no_grad():
        context.segment.predict.weight.zero_()
        assert torch.allclose(context(level)[0], np.exp(0.5) * level + context.text_feature(level), atol=1e-6)


def test_spcnet_rescores_by_the_text_under_the_mask():
    text, masks = torch.zeros(16, 16), torch.zeros(3, 28, 28)
    text[:, :8], masks[0, :, :7], masks[1, :, 21:] = 0.9, 0.6, 1
    scores = rescored(torch.full((3,), 0.6), boxes(*[[0, 0, 64, 64]] * 3), masks, text)
    assert scores.tolist() == pytest.approx(1 / (1 + np.exp(-2 * np.array([0.5, -0.4, -0.4]))))


@pytest.fixture
def stages(monkeypatch):
    """Each stage's weights and statistics, before and after."""
    seen, follow = {}, SharedWorkshop.follow

    def spy(self, method, network, course):
        before = {name: value.clone() for name, value in network.state_dict().items()}
        follow(self, method, network, course)
        seen[course.name] = before, {name: value.clone() for name, value in network.state_dict().items()}

    monkeypatch.setattr(SharedWorkshop, "follow", spy)
    return seen


def test_tocnns_object_network_is_fixed_in_stage_2_and_moves_in_stage_3(reproduce, stages, home):
    def moved(stage, part):
        before, after = stages[stage]
        names = [name for name in before if name.startswith(f"trunk.0.{part}.")]
        assert any("running_mean" in name for name in names)
        return {not torch.equal(before[name], after[name]) for name in names}

    output = reproduce("paper=tocnn", "budget.schedule.crops=16")
    assert (moved("text", "objects"), moved("text", "text"), moved("both", "objects")) == ({False}, {True}, {True})
    learned, taken = stages["objects"][1], stages["text"][0]
    assert torch.equal(learned["trunk.0.body.conv1.0.weight"], taken["trunk.0.objects.body.conv1.0.weight"])
    assert len(learned["box_head.predict.bias"]) == 4 + 2 + 3
    assert "mechanism only" in output.splitlines()[0]

    reproduce("paper=tocnn", "budget.schedule.crops=16", "paper.learns=text")
    assert len(stages["objects"][1]["box_head.predict.bias"]) == 4 + 2
    one, other = records(home)
    assert (one.parameters, one.ranking.key) == (other.parameters, other.ranking.key)
    assert [stage.step for stage in one.stages.values()] == [stage.step for stage in other.stages.values()] == [2, 4, 2]


def test_tocnn_learns_objects_from_a_coco_file_but_not_on_test_images(reproduce, stages, home, tmp_path):
    content = {
        "images": [{"id": k, "file_name": f"{k}.png"} for k in range(2)],
        "categories": [{"id": 1, "name": "bus"}, {"id": 2, "name": "Text"}, {"id": 3, "name": "cup"}],
        "annotations": [
            {"image_id": 0, "category_id": 1, "bbox": [10, 10, 90, 60]},
            {"image_id": 0, "category_id": 2, "bbox": [20, 20, 50, 15]},
            {"image_id": 1, "category_id": 3, "bbox": [0, 0, 99, 99], "iscrowd": 1, "segmentation": {"counts": "x"}},
        ],
    }
    folder = write(tmp_path, {"images/0.png": None, "images/1.png": None, "objects.json": json.dumps(content)})
    first, second = object_scenes(folder / "images", folder / "objects.json")
    assert (len(first.words), [thing.category for thing in first.things], second.things) == (1, ["bus"], ())
    images, labels = f"paper.object_images={folder / 'images'}", f"paper.object_labels={folder / 'objects.json'}"
    tested = read_settings(["dataset.images=12"]).open_dataset().split("test").scenes[0]
    (folder / "images/1.png").write_bytes(tested.path.read_bytes())
    output = reproduce("paper=tocnn", images, labels)
    assert records(home)[0].data["objects"].images == 1
    assert "mechanism only" not in output
    assert "object labels from objects.json" in output
    assert len(stages["objects"][1]["box_head.predict.bias"]) == 4 + 2 + 1
    assert "go together" in reproduce("paper=tocnn", images, fails=True)


@pytest.mark.parametrize(("side", "samples", "stride"), [(7, 2, 4), (14, 1, 8)])
def test_our_roi_gradient_is_torchvisions(side, samples, stride):
    torch.manual_seed(0)
    level, starts = torch.randn(2, 3, 12, 17, requires_grad=True), torch.rand(40, 2) * 20 * stride - 4 * stride
    rois = torch.cat([torch.randint(2, (40, 1)), starts, starts + torch.rand(40, 2) * 9 * stride], dim=1)
    weights = torch.randn(40, 3, side, side)
    both = align(level, rois, side, stride, samples), roi_align(level, rois, side, 1 / stride, samples, True)
    torch.testing.assert_close(*(torch.autograd.grad(pooled, level, weights)[0] for pooled in both))
