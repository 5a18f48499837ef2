"""What makes the weakly supervised comparisons mean something."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import TINY, arc, box, records

from curvebench.common import training
from curvebench.common.annotations import Detection, Scene, Word
from curvebench.common.geometry import bounds, corners
from curvebench.common.inference import Detector
from curvebench.suite import handout, plan
from curvebench.suite.audit import audit
from curvebench.suite.remembering import RememberingDetector
from curvebench.suite.settings import read_settings
from curvebench.suite.thresholds import pick

PROCEDURES = {
    "cenet": ("links", "embedding"),
    "wordsup": ("word_labels", "true", "false"),
    "wetext": ("mining", "weak", "semi", "none"),
    "semi_weak": ("strategy", "local", "filter", "naive", "none"),
    "self_training": ("adaptation", "balanced", "mined", "raw", "none"),
}
SHORT = {"self_training": ["paper.clips=2", "paper.proposals=8"], "semi_weak": ["paper.rounds=1", "paper.proposals=8"]}


@pytest.fixture
def variant(reproduce, monkeypatch):
    monkeypatch.setattr(training, "REVIEWS", 1)

    def call(name, value, *overrides):
        chosen = [f"paper={name}", f"paper.{PROCEDURES[name][0]}={value}", *SHORT.get(name, ["paper.rounds=1"])]
        return reproduce(*chosen, "dataset.images=8", "score=heldout", *overrides)

    return call


def planned(*overrides):
    settings = read_settings([*TINY, "score=heldout", *overrides])
    return plan.Plan(settings, settings.open_dataset())


def scrambled(scene, shown):
    """Every label but those of the kind `shown` is changed."""
    if shown == "words":
        words = [replace(word, characters=word.characters[::-1] + 7) for word in scene.words]
    elif shown == "boxes":
        words = [Word(corners(bounds(word.polygon))[[0, 1, 3]], "?", word.ignored) for word in scene.words]
    else:
        words = [Word(box(9, 9, 99, 40), "?", characters=box(9, 9, 99, 40)[None])]
    return replace(scene, words=tuple(words), things=())


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("cenet", "embedding", "words"),
        ("wordsup", "true", "words"),
        ("wetext", "weak", "boxes"),
        ("wetext", "semi", "pixels"),
        ("semi_weak", "local", "boxes"),
        ("semi_weak", "filter", "boxes"),
        ("semi_weak", "naive", "pixels"),
        ("self_training", "balanced", "pixels"),
    ],
)
def test_scrambling_the_hidden_labels_gives_the_same_weights(variant, home, monkeypatch, tmp_path, name, value, shown):
    def hand_out(supervision, dataset, scenes, *rest):
        hidden = {scene.name for scene in handout.hand_out(supervision, dataset, scenes, *rest).hidden}
        assert len(hidden) == 5
        changed = [scrambled(scene, shown) if scene.name in hidden else scene for scene in scenes]
        return handout.hand_out(supervision, dataset, changed, *rest)

    variant(name, value)
    monkeypatch.setenv("CURVEBENCH_HOME", str(tmp_path))
    monkeypatch.setattr(plan, "hand_out", hand_out)
    variant(name, value)
    one, other = (torch.load(next(folder.glob("runs/*/weights.pt"))) for folder in (home, tmp_path))
    assert all(torch.equal(one[key], other[key]) for key in one)
    assert records(home)[0].thresholds == records(tmp_path)[0].thresholds


@pytest.mark.parametrize("name", list(PROCEDURES)[1:])
def test_a_control_trains_as_long_and_shares_the_first_stage(variant, home, name):
    _, default, *_, control = PROCEDURES[name]
    for value in (default, control):
        variant(name, value)
    mined, plain = sorted(records(home), key=lambda record: not record.figures)
    assert [stage.step for stage in mined.stages.values()] == [stage.step for stage in plain.stages.values()]
    assert next(iter(mined.stages.values())) == next(iter(plain.stages.values()))  # to the last second
    assert len(list(home.glob("stages/*.pt"))) == 3
    assert mined.ranking == plain.ranking != planned("paper=dbnet", "dataset.images=8").heading.ranking
    assert ("nothing of the rest" in mined.supervision, "nothing of the rest" in plain.supervision) == (False, True)
    assert {figure.rpartition("/")[2] for figure in mined.figures} >= {"precision", "recall"}


def test_each_stage_draws_its_own_crops(variant, monkeypatch):
    def spy(self, rendered, number):
        drawn.update(crop.matrix.tobytes() for crop in rendered[1].crops)
        return step(self, rendered, number)

    drawn, step = set(), training.Stage.training_step
    monkeypatch.setattr(training.Stage, "training_step", spy)
    variant("wordsup", "false", "paper.rounds=2", "budget.schedule.crops=20")
    assert len(drawn) == 8 + 6 + 6


def test_methods_that_train_the_same_detector_share_its_first_stage(variant, home):
    for name, value in (("wordsup", "true"), ("wetext", "weak"), ("cenet", "embedding")):
        variant(name, value)
    assert len(list(home.glob("stages/*.pt"))) == 2 + 1 + 2


def test_a_remembered_answer_is_reused_until_the_image_or_the_weights_change(monkeypatch):
    asked, chosen = [], planned("paper=dbnet", "dataset.images=8")

    def answer(self, image, thresholds):
        asked.append(image)
        return [[Detection(box(0.1, 0, 9, len(asked)), 0.75, "a")]]

    def height(detector, grey, threshold=0.5):
        ((found,),) = detector(np.full((4, 4, 3), grey, np.uint8), [threshold])
        assert (found.polygon[0, 0], found.score, found.text) == (0.1, 0.75, "a")
        return found.polygon[2, 1]

    monkeypatch.setattr(Detector, "__call__", answer)
    parts = chosen.settings.paper, torch.nn.Linear(1, 1), chosen.viewing, chosen.hardware
    one, again, edited = (RememberingDetector(*parts, source=source) for source in "aab")
    assert [height(one, 0), height(again, 0), height(one, 9), height(one, 0, 0.6), height(edited, 0)] == [1, 1, 2, 3, 4]
    torch.nn.init.ones_(one.network.bias)
    assert height(one, 0) == 5


def test_a_procedure_killed_in_a_later_stage_resumes_to_the_same_weights(variant, run, home, monkeypatch, tmp_path):
    def die(self, step, values):
        if self.stage == "round1" and step == 2:
            raise KeyboardInterrupt

    options = ("semi_weak", "local", "budget.schedule.crops=14")
    monkeypatch.setattr(training, "SAVE_EVERY", 2)
    monkeypatch.setattr(training, "SAVE_SECONDS", 0)
    variant(*options)
    monkeypatch.setenv("CURVEBENCH_HOME", str(tmp_path))
    with monkeypatch.context() as killed, pytest.raises(AssertionError, match="Stopped"):
        killed.setattr("curvebench.suite.workshop.Progress.advanced", die)
        variant(*options)
    variant(*options)
    assert "Resuming round1 from step 2." in run.err
    assert "polygons: step" not in run.err
    one, other = (torch.load(next(folder.glob("runs/*/weights.pt"))) for folder in (home, tmp_path))
    assert all(torch.equal(one[key], other[key]) for key in one)


def test_on_synth_nine_images_in_ten_show_only_their_words():
    data = planned("paper=wordsup", "dataset.images=33").handout.data
    with_characters = {role: [scene.words[0].characters is not None for scene in data[role]] for role in data}
    assert with_characters == {"characters": [True] * 3, "target": [False] * 27}


def test_thresholds_are_picked_only_on_labels_that_the_setting_allows():
    made = planned("paper=semi_weak", "dataset.images=33", "paper.polygon_share=0.5")
    assert [len(part) for part in made.handout.data.values()] == [15, 15]
    assert [scene.name for scene in made.handout.tuning] == [scene.name for scene in made.heldout]
    for shown, true in zip(made.handout.tuning, made.heldout, strict=True):
        assert [w.polygon.tolist() for w in shown.words] == [corners(bounds(w.polygon)).tolist() for w in true.words]

    made = planned("paper=self_training", "dataset.images=66")
    parts = [{s.name for s in part} for part in (*made.handout.data.values(), made.handout.tuning, made.heldout)]
    assert [len(part) for part in parts] == [5, 53, 1, 7]
    assert len(set.union(*parts)) == 66


def test_against_boxes_a_detection_is_scored_by_its_box(scenes):
    word = arc(100, 100, 60, 10, 3)
    shown = [replace(scenes[0], words=(Word(corners(bounds(word))),))]
    choices = (pick(lambda *_: [[Detection(word, 0.9)]], shown, "iou", [0.5], boxed) for boxed in (True, False))
    assert [(choice.f, len(choice.predictions[0][0].polygon)) for choice in choices] == [(1, 14), (0, 14)]


def test_adapting_borrows_the_sources_labels_and_size_and_records_the_target(
    reproduce, scenes, home, monkeypatch, tmp_path
):
    monkeypatch.setattr("curvebench.datasets.synth.COUNTS", {"train": 10})
    for scene in scenes[:6]:
        (tmp_path / f"own_{scene.path.name}").write_bytes(scene.path.read_bytes())
        (tmp_path / f"own_{scene.name}.txt").write_text("0,0,90,0,90,30,0,30,A")
    chosen = ["paper=self_training", "paper.source=synth", "dataset=custom", f"dataset.path={tmp_path}"]
    settings = read_settings(chosen)
    given = plan.Plan(settings, settings.open_dataset()).handout
    assert {(scene.name[:5], scene.long_side) for scene in [*given.data["source"], *given.tuning]} == {("synth", 384)}
    assert [scene.words for scene in given.data["target"]] == [()] * 4
    reproduce(*chosen, *SHORT["self_training"])
    (record,) = records(home)
    assert (record.dataset, record.data["source"].lender, record.figures["mined_images"]) == ("custom", "synth", 2)


def test_the_audit_of_pseudo_labels(tmp_path):
    def scene(*words):
        return [Scene("a", tmp_path, words)]

    letters = corners(np.array([[10.0 * k, 0, 10 * k + 10, 10] for k in range(4)]))
    word, other, stray = Word(box(0, 0, 40, 10), "abcd"), Word(box(0, 50, 40, 60), "ef"), box(90, 90, 99, 99)
    assert audit(scene(word, Word(stray), Word(stray + 20)), scene(word, other), False) == {
        "precision": 1 / 3,
        "recall": 0.5,
    }
    guessed = scene(replace(word, characters=np.stack([*letters[:3], stray])))
    assert audit(guessed, scene(replace(word, characters=letters)), True) == {"precision": 0.75, "recall": 0.75}
    assert audit(guessed, scene(word, other), True) == {"precision_by_count": 0.75, "recall_by_count": 0.5}
    assert audit(guessed, [], True) == {}
