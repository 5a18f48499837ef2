"""A run from its options to its record."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import TINY, records

from curvebench.common.errors import UserError
from curvebench.common.images import read_image
from curvebench.datasets.opening import Dataset
from curvebench.suite import provenance, record, workshop
from curvebench.suite.commands import publish
from curvebench.suite.folders import PACKAGES
from curvebench.suite.settings import read_settings

LEARNS = ["paper=psenet", "budget.schedule.crops=1000", "budget.schedule.batch=8", "budget.long_side=384"]


def test_a_run_learns_and_its_predictions_give_its_scores(reproduce, run, home, monkeypatch):
    output = reproduce(*LEARNS, "paper.learning_rate=0.02", "budget.schedule.backbone_rate=1")
    (made,) = records(home)
    assert made.scores["deteval"].f > 0.15
    assert f"{100 * made.scores['iou'].f:.1f} [" in output
    assert run.err.count("held-out F") == 4
    assert (home / "runs" / made.name / "heldout.jpg").exists()
    assert not any(str(place) in made.model_dump_json() for place in (home.parent, PACKAGES, sys.prefix))

    monkeypatch.setattr("curvebench.datasets.synth.COUNTS", {"train": 12, "test": 12})
    predictions = home / "runs" / made.name / "predictions.zip"
    scores = json.loads(run("evaluate", "--dataset", "synth", "--pred", predictions, "--protocol", "all", "--json"))
    assert {name: score["f"] for name, score in scores.items()} == {name: s.f for name, s in made.scores.items()}

    monkeypatch.setattr(record, "PUBLISHED", home / "none")
    run("tables", "--mine", "--photographs")
    assert read_image(home / "tables/synth-demo-photographs.png").std() > 40
    assert Path(run("report", made.name).strip()).read_text().count("<img") > 6

    path = predictions.with_name("record.json")
    record.write_record(made.model_copy(update={"slices": {}, "scores": {"iou": made.scores["tiou"]}}), path)
    assert "updated" in run("rescore", made.name)
    assert records(home) == [made]
    with next(home.glob("cache/*test*/*0.jpg")).open("ab") as image:
        image.write(b"\0")
    assert "another copy of synth" in run("rescore", made.name, fails=True)


def test_a_finished_run_is_not_trained_again(reproduce, run, home, monkeypatch):
    first = reproduce()
    monkeypatch.setattr(workshop, "fit", None)
    assert reproduce("workers=1") == first
    assert "finished before" in run.err


def test_runs_that_differ_only_after_training_share_their_weights(reproduce, home):
    for options in ([], ["paper.radius_scale=1.3"], ["scales=[0.75,1]"], ["score=heldout"]):
        reproduce(*options)
    assert sorted(made.variant for made in records(home)) == ["", "", "radius_scale=1.3", "scales=[0.75,1.0]"]
    assert len(list(home.glob("stages/*.pt"))) == 1
    assert len({made.ranking.key for made in records(home)}) == 2
    reproduce("paper.end_trim=1")
    assert len(list(home.glob("stages/*.pt"))) == 2


def test_scoring_on_held_out_images_leaves_the_test_split_shut(reproduce, home, monkeypatch):
    opened, split = set(), Dataset.split
    monkeypatch.setattr(Dataset, "split", lambda self, name: opened.add(name) or split(self, name))
    assert "held-out images" in reproduce("score=heldout")
    assert opened == {"train"}


def test_edited_code_is_another_run_and_a_comment_is_not(tmp_path, monkeypatch):
    for folder in ("common", "papers"):
        shutil.copytree(PACKAGES / folder, tmp_path / folder)
    monkeypatch.setattr(provenance, "PACKAGES", tmp_path)
    monkeypatch.setattr("curvebench.suite.methods.PACKAGES", tmp_path)

    def changes(file, addition):
        before = [provenance.source_digest("psenet", whole) for whole in (True, False)]
        (tmp_path / file).write_text((tmp_path / file).read_text() + addition)
        return [
            provenance.source_digest("psenet", whole) != old for whole, old in zip((True, False), before, strict=True)
        ]

    assert changes("common/losses.py", "X = 1\n") == changes("papers/psenet/__init__.py", "X = 1\n") == [True, True]
    assert changes("papers/psenet/decoder.py", "X = 1\n") == [True, False]
    assert changes("common/losses.py", "# why\n") == changes("papers/east/__init__.py", "X = 1\n") == [False, False]


def test_a_records_command_gives_its_config():
    settings = read_settings(["paper=east", "paper.geometry=quad", "scales=[0.5,1]", "seed=3", *TINY])
    assert read_settings(shlex.split(settings.command)[2:]).config == settings.config


def test_default_budgets(monkeypatch):
    def budget(*overrides):
        return read_settings(overrides).options.budget.name

    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert (budget(), budget("dataset=totaltext"), budget("budget=full")) == ("demo", "quick", "full")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert (budget(), budget("dataset=td500"), budget("dataset=td500", "device=cpu")) == ("demo", "full", "quick")


def test_the_quick_budget_is_frozen():
    """If this fails, raise `version` in conf/budget/quick.yaml: published runs are no longer comparable."""
    budgets = [
        read_settings([f"dataset={name}", "budget=quick"]).config["budget"]
        for name in ("totaltext", "icdar2015", "td500", "synth")
    ]
    assert (budgets[0]["version"], provenance.digest(budgets)) == (1, "87d84e3e041d3375")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("paper=snake", "Unknown paper 'snake'. Choose from: cenet, ctd_tloc"),
        ("dataset=total", "Unknown dataset 'total'"),
        ("budget=huge", "Unknown budget 'huge'"),
        ("sed=1", "Unknown option 'sed'"),
        ("+sed=1", "Unknown option 'sed'"),
        ("+paper.kernel=2", "Unknown option 'paper.kernel'"),
        ("+budget.schedule.epochs=2", "Unknown option 'budget.schedule.epochs'"),
        ("seed=one", "seed=one: Input should be a valid integer"),
        ("seed=0,1", "Put -m before"),
        ("seed=[", "Cannot read the option seed=["),
        ("paper.end_trim=-1", "paper.end_trim=-1: Input should be greater"),
        ("budget.schedule.crops=0", "greater than 0"),
        ("paper.name=psenet", "cannot be changed"),
        ("psenet", "Write NAME=VALUE"),
        ("devices=3", "cannot be shared evenly"),
        ("budget.architecture.backbone=resnet19", "no backbone 'resnet19'"),
        ("dataset=custom", "dataset.path=FOLDER"),
        ("dataset=mlt2017", "save it as"),
        ("dataset=totaltext", "totaltext/totaltext.zip, or put the unpacked files"),
    ],
)
def test_a_mistake_gets_one_line(reproduce, home, option, message):
    error = reproduce(option, fails=True)
    assert message in error
    assert error.count("\n") == 1
    assert records(home) == []


def test_missing_weights_stop_the_run(reproduce, data_root, home, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    (data_root / "weights").unlink()
    assert f"save it as {data_root / 'weights'}" in reproduce(fails=True)
    assert records(home) == []


def test_a_run_that_detects_nothing_says_what_to_check(reproduce):
    assert "detects next to nothing" in reproduce("paper=psenet", "paper.thresholds=[1,1,1,1,1]")


def test_without_tracking_mlflow_is_never_imported(data_root):
    code = "import sys; from curvebench.suite.cli import main; print(main(), 'mlflow' in sys.modules)"
    command = [sys.executable, "-P", "-c", code, "reproduce", *TINY, "dataset.images=4"]
    assert subprocess.check_output(command, text=True).endswith("0 False\n")


def test_publishing(reproduce, run, home, tmp_path, monkeypatch):
    for module in (record, publish):
        monkeypatch.setattr(module, "PUBLISHED", tmp_path)

    def finished(source, modified, *options):
        monkeypatch.setattr("curvebench.suite.plan.source_digest", lambda _: source)
        monkeypatch.setattr("curvebench.suite.plan.commit", lambda: ("abc", modified))
        return reproduce(*options).split()[-1]

    assert "in no commit" in run("publish", finished("a", True), fails=True)
    assert "held-out" in run("publish", finished("b", False, "score=heldout"), fails=True)
    run("publish", finished("b", False))
    newer = finished("c", False)
    assert "--replace" in run("publish", newer, fails=True)
    run("publish", newer, "--replace")
    own = record.find_record(newer)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        f"{own.record.name}.json": own.path.read_bytes(),
        f"{own.record.name}.zip": own.predictions.read_bytes(),
    }


@pytest.mark.parametrize(
    ("content", "message"), [("{", "not a run record"), ('{"format": 2}', "Upgrade"), ("{}", "name")]
)
def test_a_broken_or_newer_record_is_named(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(UserError, match=rf"a\.json.*{message}"):
        record.read_record(tmp_path / "a.json")
