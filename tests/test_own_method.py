"""`new`, `check` and `+experiment=baselines`, in a user's own folder."""

import re
import shutil
import sys

import pytest
from helpers import records

import curvebench.papers
from curvebench.suite.record import write_record


@pytest.fixture
def source(run, tmp_path, monkeypatch):
    folder = tmp_path / "my work, ${and} [more]"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(curvebench.papers, "__path__", list(curvebench.papers.__path__))
    run("new", "idea")
    yield folder / "papers/idea/__init__.py"
    sys.modules.pop("curvebench.papers.idea", None)


def test_the_new_method_is_short_and_passes(run, source):
    assert len(source.read_text().splitlines()) < 150
    assert run("check", "idea").endswith("idea passes all 9 checks.\n")


@pytest.mark.parametrize("name", ["idea", "psenet", "My-Idea", "../up", "class", "no"])
def test_new_overwrites_nothing_and_refuses_unusable_names(run, source, name):
    source.write_text("mine")
    assert name in run("new", name, fails=True)
    assert (source.read_text(), len(list(source.parents[3].rglob("*.*")))) == ("mine", 3)


@pytest.mark.parametrize(
    ("right", "wrong", "explanation"),
    [
        (" * self.architecture.stride, score", ", score", "the input's pixels, not cells"),
        ("targets.core, targets.valid)", "targets.core, targets.valid | True)", "the loss 'core' is not 0"),
        (
            "masked_mean((log_margin - targets.log_margin).abs(), ",
            "(lambda e, m: e[m].mean())(log_margin, ",
            "'margin' is nan",
        ),
        (", canvas.given_up", "", "`encode` must return a named tuple, and a count"),
        (
            "offsets(polygon, [-margin])",
            "offsets(polygon, [-margin / (len(polygon) - 3)])",
            "`encode` raised ZeroDivisionError",
        ),
        ("log_margin]).cpu()", "log_margin + 2]).cpu()", "Does `infer` give the same"),
        ("width, 2, self", "width, 2 + 0 * missing, self", "`network` raised NameError"),
        ("[cells].mean())\n                det", "[cells].sum())\n                det", "scores from 0 to 1"),
    ],
)
def test_check_explains_each_mistake(run, source, monkeypatch, right, wrong, explanation):
    monkeypatch.setattr("curvebench.suite.checks.OVERFITTING_STEPS", 25)
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    assert "checks failed" in run("check", "idea", fails=True)
    assert explanation in run.out


@pytest.mark.parametrize(
    ("right", "wrong", "explanation"),
    [
        ("def ideal", "def perfect", "lacks these methods of the interface: ideal"),
        ("PAPER = Method", "", "must set PAPER"),
        ("MIN_CELLS = 4", "MIN_CELLS = = 4", "SyntaxError"),
        ("    shrink: float", "    shrink: float\n    depth: int", "'paper.depth' has no value"),
    ],
)
def test_check_explains_a_method_that_cannot_be_built(run, source, right, wrong, explanation):
    source.write_text(source.read_text().replace(right, wrong))
    assert explanation in run("check", "idea", fails=True)


def test_it_is_set_beside_baselines_and_published_ones_are_not_trained_again(reproduce, run, source, home, monkeypatch):
    monkeypatch.setattr("curvebench.suite.record.PUBLISHED", source.parents[2] / "published")
    reproduce("paper=dbnet")
    (published,) = records(home)
    write_record(published, source.parents[2] / "published" / f"{published.name}.json")
    shutil.rmtree(home / "runs")

    options = ["+experiment=baselines", "dataset=synth", "dataset.images=12", "baselines=[dbnet,psenet]"]
    output = reproduce(*options, "paper=idea", "paper.shrink=0.2")
    assert [(record.paper, record.variant) for record in records(home)] == [("idea", "shrink=0.2"), ("psenet", "")]
    assert re.search(r"idea \(shrink=0.2\), .* beside the baselines", output)
    assert re.search(r"\nDBNet .* published +[+-]\d+\.\d \[.*\] +\w*resolved", output)
    assert re.search(r"\nPSENet .* trained here +[+-]\d+\.\d \[", output)
    assert "in no commit" in run("publish", "idea-", fails=True)
    assert "paper=NAME" in reproduce(*options, fails=True)
