"""`budget=paper`."""

import shlex

import numpy as np
import pytest
import torch
from helpers import BACKBONE, records

from curvebench.common.crops import PaperAugmentation, draw_crop
from curvebench.common.inference import Viewing
from curvebench.common.recipe import Recipe, make_optimizer
from curvebench.datasets.splits import Split
from curvebench.suite.settings import choices, read_settings, recipes

RECIPES = [(paper, dataset) for paper in choices("paper") for dataset in recipes(paper)]


def budget_of(paper, dataset):
    return read_settings([f"paper={paper}", f"dataset={dataset}", "budget=paper"]).options.budget


@pytest.fixture
def follow(run, scenes, monkeypatch):
    """Runs a recipe for two small steps a stage. Generated scenes stand in for each dataset but those `missing`."""
    from curvebench.datasets.named import named_split

    def call(paper, dataset, *overrides, missing=(), **options):
        def stand_in(name, split, root):
            start = 3 * ["synthtext", "icdar2013", dataset].index(name) + 9 * (split == "test")
            return (
                named_split(name, split, root) if name in missing else Split(scenes[start:][:3], "synth", "generated")
            )

        monkeypatch.setattr("curvebench.datasets.opening.named_split", stand_in)
        small = ["steps=2", "batch=2", "augmentation.crop=64"]
        stages = [f"++budget.stages.{name}.{option}" for name in budget_of(paper, dataset).stages for option in small]
        chosen = [f"paper={paper}", f"dataset={dataset}", "budget=paper", "budget.long_side=96"]
        few = ["paper.rois=8", "paper.proposals=8"] * (paper in ("mask_rcnn", "ctd_tloc", "slpr"))
        return run("reproduce", *chosen, *stages, *few, "tracking=false", "workers=0", *overrides, **options)

    monkeypatch.setattr("curvebench.common.backbone.Backbone.load_imagenet", lambda *_: None)
    return call


@pytest.mark.parametrize(("paper", "dataset"), RECIPES)
def test_every_recipe_runs(follow, run, home, paper, dataset):
    budget = budget_of(paper, dataset)
    earlier = [budget_of(paper, other).architecture for other in recipes(paper) if other < dataset]
    follow(paper, dataset, *[f"budget.architecture.backbone={BACKBONE}"] * (budget.architecture in earlier))
    (record,) = records(home)
    assert {name: stage.step for name, stage in record.stages.items()} == dict.fromkeys(budget.stages, 2)
    assert record.thresholds == {"decoding": budget.decoding, "min_score": budget.min_score}
    assert f"the recipe of {record.title}" in record.ranking.title
    assert "- train: 2 steps of 2 crops, on " + ("6" if "icdar2013" in record.data else "3") in run.err
    for checkpoint in home.rglob("*.pt"):
        checkpoint.unlink()  # a hundred megabytes each


def test_a_missing_dataset_stops_the_run_before_it_trains_unless_pretraining_is_skipped(follow, home):
    tiny = f"budget.architecture.backbone={BACKBONE}"
    message = follow("textsnake", "totaltext", tiny, missing=["synthtext"], fails=True)
    assert "also trains on synthtext" in message
    assert "pretrain=none" in message
    assert not (home / "stages").exists()
    output = follow("textsnake", "totaltext", tiny, "pretrain=none", missing=["synthtext"])
    (record,) = records(home)
    assert (list(record.stages), record.config["pretrain"]) == (["train"], "none")
    assert "without its pretraining" in record.ranking.title
    assert "The pretraining was skipped." in output
    assert read_settings(shlex.split(record.command)[2:]).config == record.config


@pytest.mark.parametrize("paper", choices("paper"))
def test_no_recipe_is_invented(run, paper):
    message = run("reproduce", f"paper={paper}", "dataset=svt", "budget=paper", fails=True)
    assert "budget=full" in message
    assert all(dataset in message for dataset in recipes(paper))


@pytest.mark.parametrize(
    ("paper", "dataset", "steps", "rates"),
    [
        ("psenet", "totaltext", 60_000, {0: 1, 19_999: 1, 20_000: 0.1, 40_000: 0.01}),
        ("dbnet", "totaltext", 120_000, {0: 1, 60_000: 0.5**0.9}),
        ("textsnake", "icdar2015", 30_000, {4999: 1, 5000: 0.8, 10_000: 0.64}),
        ("mask_rcnn", "ctw1500", 32_000, {0: 1 / 500, 499: 1, 16_000: 0.1, 25_600: 0.01}),
    ],
)
def test_the_published_schedules(paper, dataset, steps, rates):
    schedule = budget_of(paper, dataset).stages["train"].schedule(images=1600)
    assert schedule.steps == steps
    assert {step: schedule.rate_factor(step) for step in rates} == pytest.approx(rates)


def test_the_published_optimisers():
    made = [budget_of(paper, "totaltext").stages["train"].schedule(100) for paper in ("psenet", "textsnake")]
    sgd, adam = (make_optimizer(torch.nn.Linear(2, 2), Recipe(each, None, 0, 0.5, 0)) for each in made)
    assert (type(sgd), type(adam)) == (torch.optim.SGD, torch.optim.Adam)
    assert [(group["momentum"], group["weight_decay"], group["peak"]) for group in sgd.param_groups] == [
        (0.99, 5e-4, 0.5)
    ]


def test_the_published_test_sizes():
    viewings = [Viewing(1000, short_side=600), Viewing(8192, height=800), Viewing(512, square=True)]
    assert [viewing.fitted((300, 400))[0] for viewing in viewings] == [(600, 800), (800, 1067), (512, 512)]
    assert viewings[0].fitted((100, 400)) == ((250, 1000), (256, 1024))


@pytest.mark.parametrize(("scale_of", "scale"), [("image", 2), ("short_side", 768), ("long_side", 768)])
def test_a_recipes_scale_and_quarter_turns(scenes, scale_of, scale):
    augmentation = PaperAugmentation(64, (scale, scale), 1, 0, 0, 0, scale_of, quarter_turns=1)
    assert np.abs(draw_crop(scenes, augmentation, 99, 0, 0).matrix[:, :2]) == pytest.approx(np.array([[0, 2], [2, 0]]))
