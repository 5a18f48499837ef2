"""`predict`, `load` and `init`."""

import json
import shutil

import numpy as np
import pytest
import torch
from helpers import records, write
from PIL import Image

from curvebench.common.errors import UserError
from curvebench.suite.model import load
from curvebench.suite.record import PUBLISHED
from curvebench.suite.scoring import load_predictions
from curvebench.suite.settings import read_settings


def outlines(detections):
    return sorted((word.score, word.polygon.tolist(), word.text) for word in detections)


@pytest.fixture
def copied(reproduce, home, data_root, tmp_path, monkeypatch):
    """Trains a run, and leaves only a copy of its folder: no home, and no ImageNet weights."""

    def call(*overrides):
        reproduce(*overrides)
        scenes = read_settings(["dataset.images=12"]).open_dataset().split("test").scenes
        shutil.move(next((home / "runs").iterdir()), tmp_path / "copied")
        monkeypatch.setenv("CURVEBENCH_HOME", str(tmp_path / "elsewhere"))
        (data_root / "weights").unlink()
        return tmp_path / "copied", scenes

    return call


@pytest.mark.parametrize("paper", ["psenet", "mask_rcnn"])
def test_a_copied_run_predicts_what_it_was_scored_on(copied, run, tmp_path, paper):
    folder, scenes = copied(f"paper={paper}", *["paper.proposals=8"] * (paper == "mask_rcnn"))
    run("predict", folder, scenes[0].path.parent, "--out", tmp_path / "out", "--overlays")
    expected = list(map(outlines, load_predictions(folder / "predictions.zip", scenes)))
    assert any(expected)
    assert list(map(outlines, load_predictions(tmp_path / "out", scenes))) == expected
    assert len(list((tmp_path / "out/overlays").glob("*.jpg"))) == 12

    model, image = load(folder), Image.open(scenes[0].path)
    for given in (str(scenes[0].path), image, np.array(image), np.array(image.convert("RGBA"))):
        assert outlines(model.predict(given)) == expected[0]
    with pytest.raises(UserError, match="uint8"):
        model.predict(np.zeros((3, 40, 40), np.float32))


def test_odd_inputs_lose_nothing(copied, run, tmp_path):
    folder, scenes = copied("paper=psenet")
    photos = write(tmp_path / "photos", {"a/1.PNG": None, "b/1.png": None, "broken.HEIC": "x", "notes.txt": "mine"})
    upright, exif = Image.open(scenes[0].path).crop((0, 0, 384, 200)), Image.Exif()
    exif[274] = 6
    upright.save(photos / "upright.png")
    upright.rotate(90, expand=True).save(photos / "turned.png", exif=exif)
    out = photos / "found"
    for _ in range(2):  # the second time, its own overlays lie among the photographs
        arguments = [photos, photos / "upright.png", tmp_path / "gone.jpg", "--out", out, "--overlays"]
        assert "2 of the inputs" in run("predict", folder, *arguments, fails=True)
        assert sorted(path.stem for path in out.glob("*.txt")) == ["a-1-PNG", "b-1-png", "turned", "upright"]
    assert "broken.HEIC: cannot read" in run.err
    assert (out / "turned.txt").read_text() == (out / "upright.txt").read_text() != ""
    assert "holds other files" in run("predict", folder, photos, "--out", photos, fails=True)
    assert "has no weights.pt" in run("predict", next(PUBLISHED.glob("*.json")), photos, "--out", out, fails=True)


def test_a_run_of_the_first_release_loads_and_keeps_its_lexicon(copied, tmp_path):
    lexicon = write(tmp_path, {"words.txt": "ALPHA\nBETA\n"}) / "words.txt"
    folder, _ = copied("paper=fots", f"paper.lexicon={lexicon}")
    record = json.loads((folder / "record.json").read_text())
    del record["rectangles"], record["supervision"], record["started_from"], record["ranking"]["supervision"]
    del record["config"]["paper"]["nms"], record["config"]["init"], record["config"]["pretrain"]
    (folder / "record.json").write_text(json.dumps(record))
    lexicon.unlink()
    paper = load(folder).detector.paper
    assert (paper.nms, paper.lexicon.read_text()) == ("locality", "ALPHA\nBETA\n")


def test_init_starts_from_a_runs_weights_and_is_ranked_apart(copied, reproduce, tmp_path):
    folder, _ = copied("paper=psenet")
    first = load(folder).record
    reproduce("paper=psenet", f"init={folder}", "paper.learning_rate=1e-9", "seed=5")
    (second,) = records(tmp_path / "elsewhere")
    before, after = (
        torch.load(path) for path in (folder / "weights.pt", *tmp_path.glob("elsewhere/runs/*/weights.pt"))
    )
    assert torch.allclose(before["2.predict.weight"], after["2.predict.weight"], atol=1e-6)
    assert (second.started_from, second.config["init"]) == (first.name, "copied")
    assert second.ranking.key != first.ranking.key
    assert f"started from {first.name}" in second.ranking.title
    assert "do not fit" in reproduce("paper=dbnet", f"init={folder}", fails=True)
