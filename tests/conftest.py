"""Tests need no network: they train a tiny backbone from stand-in weights, on a few generated images."""

import os
from pathlib import Path

import pytest

os.environ |= {"HF_HUB_OFFLINE": "1", "MLFLOW_DISABLE_TELEMETRY": "true", "OMP_NUM_THREADS": "1"}
os.environ.pop("MLFLOW_TRACKING_URI", None)
pytest.register_assert_rewrite("helpers")

from helpers import BACKBONE, TINY  # noqa: E402 (torch reads the thread count at import)


@pytest.fixture(scope="session")
def stand_in_weights(tmp_path_factory):
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("weights")
    save_file(timm.create_model(BACKBONE).state_dict(), folder / f"{BACKBONE}.safetensors")
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has its own home and data root, and a dataset that is missing is never fetched from its real host."""
    import pooch

    def refuse(url, *arguments, **options):
        if not url.startswith("http://127.0.0.1:"):
            raise ConnectionError("tests have no network")
        return retrieve(url, *arguments, **options)

    retrieve, folder = pooch.retrieve, tmp_path_factory.mktemp("user")
    monkeypatch.setattr(pooch, "retrieve", refuse)
    monkeypatch.setenv("CURVEBENCH_HOME", str(folder / "home"))
    monkeypatch.setenv("CURVEBENCH_DATA", str(folder / "data"))
    return folder / "home"


@pytest.fixture
def data_root(home, stand_in_weights):
    root = home.with_name("data")
    root.mkdir()
    (root / "weights").symlink_to(stand_in_weights)
    return root


@pytest.fixture
def shared():
    """Real data and the official scripts' results, which are no part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "scores").is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture
def run(capsys):
    """Call the command line. Returns standard output, or with `fails=True` the one error message."""
    from curvebench.suite.cli import main

    def call(*arguments, fails=False):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        call.out, call.err = capsys.readouterr()
        assert status == fails, call.err
        assert "Traceback" not in call.err
        return call.err.partition("error: ")[2] if fails else call.out

    return call


@pytest.fixture
def reproduce(run, data_root):
    def call(*overrides, **options):
        images = [] if any(str(override).startswith("dataset=") for override in overrides) else ["dataset.images=12"]
        return run("reproduce", *TINY, *images, *overrides, **options)

    return call


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    from curvebench.datasets.synth import synth_split

    return synth_split("train", tmp_path_factory.mktemp("synth"), 24).scenes
