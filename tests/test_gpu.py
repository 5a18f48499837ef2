"""The checks that need CUDA: `make test-gpu`. Without a GPU they fail, and are never skipped."""

import pytest
import torch
from helpers import records

from curvebench.common import compiling
from curvebench.common.crops import Augmentation, draw_crop
from curvebench.common.losses import hardest
from curvebench.common.pixels import DEVIATION, Renderer
from curvebench.suite.settings import choices

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def cuda():
    assert torch.cuda.is_available(), "torch finds no CUDA device"


@pytest.mark.parametrize("long_side", [384, 96])
def test_the_cuda_loader_gives_the_cpu_loaders_samples(scenes, long_side):
    augmentation = Augmentation(128, (0.6, 1.6), 1.2, 10, 0.85, 0.25)
    crops = [draw_crop(scenes, augmentation, long_side, 0, index) for index in range(32)]
    on_cpu, on_gpu = (Renderer(scenes, augmentation, long_side, torch.device(d))(crops) for d in ("cpu", "cuda"))
    grey_levels = (on_gpu.cpu() - on_cpu).abs().mean(dim=(1, 2, 3)) * DEVIATION.mean()
    assert on_gpu.is_cuda
    assert grey_levels.max() < 3  # nvJPEG and libjpeg upsample colour differently


def test_hard_examples_are_the_same_on_both_devices():
    torch.manual_seed(0)
    difficulty, candidates = torch.rand(2, 3, 40, 40)
    arguments = difficulty, candidates > 0.5, torch.tensor([0, 50, 5000])
    assert torch.equal(hardest(*(a.cuda() for a in arguments)).cpu(), hardest(*arguments))


@pytest.mark.parametrize("paper", choices("paper"))
def test_every_paper_learns_on_cuda(reproduce, home, paper):
    reproduce(f"paper={paper}", "device=cuda", "workers=2", "budget.schedule.crops=1600", "budget.schedule.batch=8")
    (record,) = records(home)
    (_, first), *_, (_, last) = next(iter(record.stages.values())).curves["loss"]
    assert record.hardware["device"] == torch.cuda.get_device_name()
    assert last < first


def test_a_compiled_stage_trains_as_a_plain_one_does(reproduce, home, monkeypatch):
    options = "device=cuda", "budget.schedule.crops=320", "budget.schedule.batch=8", "score=heldout"
    reproduce(*options)
    monkeypatch.setenv("CURVEBENCH_HOME", str(home / "compiled"))
    monkeypatch.setattr(compiling, "MIN_PIXELS", 0)
    reproduce(*options)
    plain, compiled = (dict(records(folder)[0].stages["train"].curves["loss"]) for folder in (home, home / "compiled"))
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == 1  # none for the sizes of held-out images
    assert compiled == pytest.approx(plain, rel=0.05)
