"""Every method passes the shared suite. A new `conf/paper/NAME.yaml` joins it by itself."""

from functools import cache

import pytest
import torch
from helpers import box

from curvebench.common.annotations import Word
from curvebench.common.hardware import laid_out
from curvebench.common.paper import Paper
from curvebench.suite.checks import CHECKS, SMALL, WORDS, Trial, picture
from curvebench.suite.folders import PACKAGES
from curvebench.suite.settings import choices, read_settings
from curvebench.suite.sweep import expand

VARIANTS = ["east paper.geometry=quad", "slpr paper.head=faster", "ctd_tloc paper.tloc=false"]


@cache
def settings(method):
    return read_settings([*f"paper={method}".split(), *SMALL])


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("method", choices("paper") + VARIANTS)
def test_the_shared_suite(method, check, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CURVEBENCH_HOME", str(tmp_path_factory.getbasetemp()))  # the scenes are generated once
    check(Trial(settings(method).paper))


@pytest.mark.parametrize("name", choices("paper"))
def test_both_memory_layouts_give_the_same_gradients(name):
    def gradients(layout):
        trial = Trial(settings(name).paper)
        network, images = laid_out(trial.network(), layout), picture(WORDS).contiguous(memory_format=layout)
        sum(trial.losses(network, images, [trial.encode(WORDS)[0]]).values()).backward()
        return torch.cat([p.grad.flatten() for p in network.parameters() if p.grad is not None])

    plain, last = gradients(torch.contiguous_format), gradients(torch.channels_last)
    assert (plain - last).norm() < 0.02 * last.norm()


@pytest.mark.parametrize("name", choices("paper"))
def test_every_switch_is_explained(name):
    pages = [f"papers/{name}/README.md", "docs/two_stage.md", "docs/supervision.md"]
    text = "".join((PACKAGES / page).read_text() for page in pages)
    switches = settings(name).options.paper.model_extra.keys() - {"thresholds"}
    assert [switch for switch in switches if f"`{switch}" not in text] == []


@pytest.mark.parametrize("name", choices("paper"))
def test_each_of_its_ablations_changes_the_training_or_only_decodes(name):
    def losses(paper):
        trial = Trial(paper)
        network, targets = trial.network(), trial.encode([*WORDS, Word(box(8, 108, 38, 120), "D")])[0]
        terms = trial.losses(network, picture(WORDS), [targets])
        return [term.item() for term in terms.values()], sum(p.numel() for p in network.parameters())

    default, *variants = (read_settings(run + SMALL).paper for run in expand([f"+experiment={name}_ablations"]))
    assert variants
    for variant in variants:
        assert variant != default
        if variant.training_switches() == default.training_switches():
            assert losses(variant) == losses(default)
        elif type(default).train is Paper.train:  # a procedure's switches are tested with its weights
            assert losses(variant) != losses(default)
