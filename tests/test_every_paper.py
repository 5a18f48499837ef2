"""The suite that every method passes. A new `conf/paper/NAME.yaml` joins it by itself."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import TINY, arc, box, iou, turned

from curvebench.common.annotations import Scene, Word
from curvebench.common.crops import labels_under
from curvebench.common.geometry import repair
from curvebench.common.inference import Viewing, round_trip
from curvebench.common.loader import collate
from curvebench.common.raster import paint
from curvebench.protocols import evaluate
from curvebench.suite.folders import PACKAGES
from curvebench.suite.settings import choices, read_settings
from curvebench.suite.sweep import expand

SIZE = (128, 128)
WORDS = [Word(box(12, 14, 84, 38), "AB"), Word(turned(box(44, 76, 112, 100), 0.2), "C7")]
METHODS = [[f"paper={name}"] for name in choices("paper")] + [["paper=east", "paper.geometry=quad"]]
ODD = {
    "triangle": [[20, 20], [100, 20], [60, 70]],
    "point": [[50, 50]],
    "segment": [[10, 10], [90, 90]],
    "collinear": [[10, 10], [50, 50], [90, 90], [30, 30]],
    "repeated": [[20, 20], [20, 20], [100, 20], [100, 50], [100, 50], [20, 50]],
    "five vertices": [[20, 20], [60, 20], [100, 20], [100, 50], [20, 50]],
    "bow tie": [[10, 10], [110, 50], [110, 10], [10, 80]],
    "dart": [[10, 10], [110, 60], [10, 110], [80, 60]],
    "speck": [[50.2, 50.2], [53.4, 50.2], [53.4, 53.4], [50.2, 53.4]],
    "huge": [[-9000, -4000], [9000, -4000], [9000, 4000], [-9000, 4000]],
    "dense ring": arc(64, 64, 40, 16, 6.1, 400),
}


@pytest.fixture(params=METHODS, ids=" ".join, scope="module")
def paper(request):
    return read_settings([*request.param, *TINY, "budget.architecture.width=32"]).paper


def encode(paper, words):
    return paper.encode(labels_under(Scene("", PACKAGES, tuple(words)), np.eye(2, 3), SIZE))


def decoded(paper, words):
    return paper.decode(paper.ideal(encode(paper, words)[0]), paper.thresholds[2])


def picture(words):
    image = np.random.default_rng(0).normal(0, 0.3, (3, *SIZE)).astype(np.float32)
    for channel, word in enumerate(words):
        paint(image[channel], word.polygon, 2.0)
    return torch.from_numpy(image)[None]


def network_of(paper):
    torch.manual_seed(0)
    return paper.network()


def test_its_targets_decode_to_the_words(paper):
    score = evaluate([WORDS], [decoded(paper, WORDS)], "tiou")
    assert len(score.matches) == score.tallies[0, 3] == 2
    assert score.recall > 0.55  # DBNet's growing does not undo its shrinking


def test_its_ceiling_on_generated_scenes(paper, scenes):
    found = [round_trip(paper, scene, Viewing(768)) for scene in scenes]
    boxes_only = all(len(detection.polygon) == 4 for image in found for detection in image)
    assert evaluate([scene.words for scene in scenes], found).f > (0.85 if boxes_only else 0.95)


def test_winding_and_first_vertex_change_nothing(paper):
    for polygon in (WORDS[1].polygon, arc(64, 120, 70, 22, 1.2)):
        (expected,) = decoded(paper, [Word(polygon)])
        for shift, step in ((1, 1), (2, -1), (3, -1)):
            (found,) = decoded(paper, [Word(np.roll(polygon[::step], shift, axis=0))])
            assert iou(repair(found.polygon), repair(expected.polygon)) > 0.95


@pytest.mark.parametrize("shape", ODD)
def test_odd_polygons_are_learned_or_given_up(paper, shape):
    words = [Word(np.array(ODD[shape], float), "A")]
    targets, given_up = encode(paper, words)
    assert given_up in (0, 1)
    assert all(np.isfinite(np.asarray(field)).all() for field in targets)
    assert all(loss.isfinite() for loss in paper.losses(network_of(paper), picture([]), collate([targets])).values())
    assert all(np.isfinite(found.polygon).all() for found in decoded(paper, words))


def test_an_image_without_text_is_a_negative(paper):
    assert decoded(paper, []) == []
    network = network_of(paper)
    total = sum(paper.losses(network, picture([]), collate([encode(paper, [])[0]])).values())
    total.backward()
    assert 0 < total.item() < np.inf
    assert all(p.grad.isfinite().all() for p in network.parameters() if p.grad is not None)


def test_ignored_regions_teach_nothing(paper):
    everything = Word(box(-1, -1, 129, 129), ignored=True)
    assert decoded(paper, [replace(word, ignored=True) for word in WORDS]) == []
    losses = paper.losses(network_of(paper), picture(WORDS), collate([encode(paper, [everything])[0]]))
    assert {name: loss.item() for name, loss in losses.items()} == dict.fromkeys(losses, 0)


def test_gradients_reach_every_layer_in_mixed_precision(paper):
    network, targets = network_of(paper), collate([encode(paper, WORDS)[0], encode(paper, [])[0]])
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.ones_(module.weight)  # timm starts each residual branch at zero
    with torch.autocast("cpu", torch.bfloat16):
        losses = paper.losses(network, torch.cat([picture(WORDS), picture([])]), targets)
    assert all(loss.dtype == torch.float32 and loss.isfinite() for loss in losses.values())
    sum(losses.values()).backward()
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []
    assert all(p.grad.flatten(1).any(dim=1).all() for name, p in network.named_parameters() if "predict.w" in name)


def test_it_overfits_one_batch(paper):
    network, image, targets = network_of(paper), picture(WORDS), collate([encode(paper, WORDS)[0]])
    optimizer = torch.optim.Adam(network.parameters(), 5e-3)
    for _ in range(8):
        for _ in range(50):
            optimizer.zero_grad()
            sum(paper.losses(network, image, targets).values()).backward()
            optimizer.step()
        with torch.no_grad():  # still in training mode: one image's statistics differ from their running estimates
            outputs = paper.infer(network, image)
            found = paper.read(network, outputs, paper.decode(outputs, paper.thresholds[2]))
        score = evaluate([WORDS], [found], "e2e" if any(word.text is not None for word in found) else "iou")
        if score.f == 1:
            break
    assert score.f == 1


@pytest.mark.parametrize("smooth", [False, True])
def test_decoding_noise_is_bounded(paper, smooth):
    network = network_of(paper)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if "predict" in name:
                parameter.normal_(0, 0.3 if smooth else 3)
        outputs = paper.infer(network, torch.randn(1, 3, 512, 512))
        found = paper.read(network, outputs, paper.decode(outputs, paper.thresholds[0]))
    assert len(found) <= 3000
    assert all(np.isfinite(detection.polygon).all() and 0 <= detection.score <= 1 for detection in found)


@pytest.mark.parametrize("name", choices("paper"))
def test_its_readme_explains_every_switch(name):
    readme = (PACKAGES / "papers" / name / "README.md").read_text()
    switches = read_settings([f"paper={name}"]).options.paper.model_extra.keys() - {"thresholds"}
    assert [switch for switch in switches if f"`{switch}" not in readme] == []


@pytest.mark.parametrize("name", choices("paper"))
def test_each_of_its_ablations_changes_the_loss_or_only_decodes(name):
    def losses(paper):
        torch.manual_seed(0)
        words = [*WORDS, Word(box(8, 108, 38, 120), "D")]
        terms = paper.losses(paper.network(), picture(WORDS), collate([encode(paper, words)[0]]))
        return [term.item() for term in terms.values()], sum(p.numel() for p in paper.network().parameters())

    small = [*TINY, "budget.architecture.backbone=resnet10t.c3_in1k"]
    default, *variants = (read_settings(run + small).paper for run in expand([f"+experiment={name}_ablations"]))
    assert variants
    for variant in variants:
        assert variant != default
        assert (losses(variant) == losses(default)) == (variant.training_switches() == default.training_switches())
