import os
import signal
import subprocess
import time
from fractions import Fraction

import pytest
import torch
from helpers import COMMAND, TINY, records

from curvebench.common import training
from curvebench.common.compiling import image_readers
from curvebench.common.errors import UserError
from curvebench.common.hardware import Hardware
from curvebench.common.recipe import Schedule
from curvebench.common.stopwatch import Stopwatch
from curvebench.papers.psenet import PSENet
from curvebench.suite.settings import read_settings

# FOTS draws random numbers in its loss, so it is the hardest to resume exactly.
LONG = ["paper=fots", "dataset.images=12", "budget.schedule.crops=240"]


def weights(home):
    (path,) = (home / "runs").glob("*/weights.pt")
    return torch.load(path, weights_only=True)


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(reproduce, run, home, monkeypatch, how, status):
    command = [COMMAND, "reproduce", *TINY, *LONG, "tracking=true", "workers=1"]
    child = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not list(home.glob("stages/[!.]*.pt")):
        assert child.poll() is None
        time.sleep(0.02)
    os.killpg(child.pid, how)  # with its worker, as a cluster's scheduler does
    assert "Traceback" not in child.communicate()[1]
    assert child.returncode == status
    assert records(home) == []

    reproduce(*LONG, "tracking=true", "workers=2")
    assert "Resuming train from step" in run.err
    from curvebench.suite.mlflow_store import open_store

    store, (resumed,) = open_store(), records(home)
    (logged,) = store.client.search_runs([store.experiment_for(resumed.ranking)])
    assert logged.info.status == "FINISHED"
    curve = store.client.get_metric_history(logged.info.run_id, "train/loss")
    assert sorted((point.step, point.value) for point in curve) == resumed.stages["train"].curves["loss"]

    monkeypatch.setenv("CURVEBENCH_HOME", str(home / "unbroken"))
    reproduce(*LONG)
    assert same(weights(home), weights(home / "unbroken"))
    assert records(home / "unbroken")[0].stages["train"].curves == resumed.stages["train"].curves


def test_a_run_resumes_on_a_processor_that_takes_the_other_layout(reproduce, home, monkeypatch):
    def interrupted(stage, finished):
        save(stage, finished)
        raise UserError("interrupted")

    options, save = ["paper=psenet", "budget.schedule.crops=8"], training.Stage._save
    with monkeypatch.context() as first:
        first.setattr(training.Stage, "_save", interrupted)
        first.setattr(Hardware, "layout", lambda *_: torch.contiguous_format)
        reproduce(*options, fails=True)
    reproduce(*options)
    monkeypatch.setenv("CURVEBENCH_HOME", str(home / "unbroken"))
    reproduce(*options)
    resumed, unbroken = weights(home), weights(home / "unbroken")
    filters = [name for name, tensor in unbroken.items() if tensor.dim() == 4 and tensor.shape[-1] == 3]
    assert max((resumed[name] - unbroken[name]).abs().mean() for name in filters) < 1e-5


def test_another_seed_gives_other_weights(reproduce, home, monkeypatch):
    reproduce("seed=0")
    monkeypatch.setenv("CURVEBENCH_HOME", str(home / "other"))
    reproduce("seed=1")
    assert not same(weights(home), weights(home / "other"))


def test_a_nan_loss_names_its_term_and_keeps_the_last_good_checkpoint(reproduce, home, monkeypatch):
    calls, losses = [], PSENet.losses

    def failing(*arguments):
        calls.append(None)
        terms = losses(*arguments)
        return terms | {"kernels": terms["kernels"] * float("nan")} if len(calls) == 6 else terms

    monkeypatch.setattr("curvebench.suite.commands.reproduce.expected_seconds", lambda _: 0)
    monkeypatch.setattr(PSENet, "losses", failing)
    message = reproduce("paper=psenet", "budget.schedule.crops=32", fails=True)
    (checkpoint,) = home.glob("stages/*.pt")
    assert "'kernels' became nan on synth_000" in message
    assert str(checkpoint) in message
    saved = training.load_tensors(checkpoint)
    assert saved["history"]["step"] == 4
    assert all(tensor.isfinite().all() for tensor in saved["weights"].values())
    assert records(home) == []


def test_a_checkpoint_that_holds_code_is_not_loaded(reproduce, home):
    reproduce()
    (checkpoint,) = home.glob("stages/*.pt")
    torch.save({"weights": Fraction(1, 2)}, checkpoint)
    assert "holds more than tensors" in reproduce("paper.radius_scale=1.1", fails=True)


def test_the_rate_warms_up_and_decays_linearly():
    schedule = Schedule(800, 8, 0.1, 0.1, 0.05, 5)
    assert [schedule.rate_factor(step) for step in (0, 9, 54, 99)] == pytest.approx([0.05, 0.95, 0.455 / 0.9, 1 / 180])


def test_the_stopwatch_counts_passes_and_their_waits_but_not_the_time_between():
    stopwatch = Stopwatch(on_gpu=False, marks=[100, 101, 104, 150, 152, 157])
    assert (stopwatch.read(), stopwatch.marks) == ((11, 3), [])


@pytest.mark.parametrize(("paper", "names"), [("textsnake", [""]), ("mask_rcnn", ["trunk"]), ("tocnn", ["trunk"])])
def test_only_modules_that_see_whole_crops_are_compiled(paper, names):
    network = read_settings([f"paper={paper}", *TINY]).paper.network()
    assert list(image_readers(network)) == [network.get_submodule(name) for name in names]


def test_frozen_layers_keep_their_weights_and_statistics(reproduce, home, stand_in_weights):
    from safetensors.torch import load_file

    reproduce("budget.architecture.frozen_stride=4")
    start, end = load_file(next(stand_in_weights.iterdir())), weights(home)
    for name, frozen in (("layer1.0.conv1.weight", True), ("bn1.running_mean", True), ("layer2.0.conv2.weight", False)):
        assert torch.equal(start[name], end[f"0.body.{name}"]) == frozen


def test_two_processes_train_as_one_that_accumulates(reproduce, home, monkeypatch):
    options = ["paper=psenet", "dataset.images=12", "budget.schedule.batch=4", "budget.schedule.crops=16"]
    environment = os.environ | {"CURVEBENCH_HOME": str(home / "shared"), "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([COMMAND, "reproduce", *TINY, *options, "devices=2", "tracking=true"], env=environment, check=True)
    monkeypatch.setattr(Hardware, "part_size", lambda *_: 2)
    reproduce(*options)
    shared, accumulated = weights(home / "shared"), weights(home)
    assert records(home / "shared")[0].hardware["devices"] == 2
    for name in (name for name in shared if name.endswith(("weight", "bias"))):  # running statistics are per device
        assert torch.allclose(shared[name], accumulated[name], atol=1e-5), name
