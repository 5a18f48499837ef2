"""Against the official scripts and on real files. Skipped without ../shared."""

import json

import numpy as np
import pytest
from helpers import iou

from curvebench.common.images import image_size
from curvebench.datasets.formats.files import image_key
from curvebench.datasets.formats.read import read_labels
from curvebench.datasets.opening import Dataset


@pytest.mark.parametrize("number", range(18))
def test_the_official_scripts_scores(shared, run, number):
    case = json.loads((shared / "scores/cases.json").read_text())[number]
    options = ["--gt", shared / "scores" / case["gt"], "--pred", shared / "scores" / case["pred"]]
    options += ["--protocol", case["protocol"], "--order", "yx" if "y1,x1" in case["pred_format"] else "xy"]
    result, expected = json.loads(run("evaluate", *options, "--details")), case["expected"]
    names = {
        "precision": "precision",
        "recall": "recall",
        "f": "hmean",
        "words": "n_gt_care",
        "detections": "n_det_care",
    }
    names |= {"ap": "AP"} if "ap" in result else {}
    assert [result[ours] for ours in names] == pytest.approx([expected[theirs] for theirs in names.values()], abs=1e-5)

    if case["protocol"] == "tiou":  # its script reports plain IoU per image
        return
    official = json.loads((shared / "scores" / case["per_image"]).read_text())
    ours = {image_key(name).removeprefix("img_"): image for name, image in result["per_image"].items()}
    assert {image_key(name) for name in official} <= ours.keys()
    for name, image in official.items():
        credit, words, *_ = ours[image_key(name)]["tallies"]
        if words and "recall" in image:
            assert credit / words == pytest.approx(image["recall"], abs=1e-5), name


def test_total_text_predictions_in_the_wrong_order_are_caught(shared, run):
    case = next(c for c in json.loads((shared / "scores/cases.json").read_text()) if c["protocol"] == "deteval")
    files = ["--gt", shared / "scores" / case["gt"], "--pred", shared / "scores" / case["pred"]]
    assert "--order yx" in run("evaluate", *files, "--protocol", "deteval", fails=True)


def test_a_named_dataset_scores_as_its_files(shared, run, monkeypatch):
    monkeypatch.setenv("CURVEBENCH_DATA", str(shared / "data"))
    result = json.loads(
        run("evaluate", "--dataset", "icdar2015", "--pred", shared / "scores/ic15_pixellink/pred.zip", "--json")
    )
    assert (result["f"], result["note"]) == (pytest.approx(0.822702, abs=1e-6), "not verified as the official copy")


@pytest.mark.parametrize(
    ("name", "images", "words", "standing"),
    [
        ("totaltext", (1251, 297), None, "incomplete"),
        ("icdar2015", (1000, 500), (2077, 3153), "unverified"),
        ("td500", (300, 200), (582, 69), "unverified"),
    ],
)
def test_the_real_datasets(shared, home, name, images, words, standing):
    train, test = (Dataset(name, shared / "data", home).split(split) for split in ("train", "test"))
    assert (len(train.scenes), len(test.scenes), test.standing) == (*images, standing)
    ignored = np.array([word.ignored for scene in test.scenes for word in scene.words])
    assert words in (None, ((~ignored).sum(), ignored.sum()))
    for scene in (*train.scenes, *test.scenes):  # four images have an EXIF rotation that their labels do not follow
        limits = image_size(scene.path, scene.as_viewed)[::-1]
        assert all((word.polygon.mean(axis=0) < limits).all() for word in scene.words if not word.ignored), scene.name


@pytest.mark.parametrize(
    ("path", "form", "images"),
    [
        ("ctw1500/train/gt", "ctw", 1),
        ("ctw1500/train/gt_xml", "ctw-xml", 1),
        ("ctw1500/test/gt_28.zip", "polygon,text", 500),
        ("icdar2013", "box,text", 11),
        ("svt/test.xml", "svt", 249),
        ("mlt_e2emlt_variant", "quad,script,text", 1),
        ("abcnet_coco_bezier", "coco", 500),
        ("mmocr_1x", "mmocr", 10),
        ("paddleocr/test_icdar2015_label.txt", "paddleocr", 500),
    ],
)
def test_real_label_files(shared, path, form, images):
    labelled = read_labels(shared / "formats" / path)
    assert (labelled.form, len(labelled.entries)) == (form, images)


def test_the_same_labels_in_two_forms_agree(shared):
    def words(path):
        return {image_key(entry.image): entry.words for entry in read_labels(shared / path).entries}

    paddle, icdar = words("formats/paddleocr/test_icdar2015_label.txt"), words("scores/ic15_pixellink/gt.zip")
    for name, listed in icdar.items():
        assert [(w.polygon.tolist(), w.ignored) for w in listed] == [
            (w.polygon.tolist(), w.ignored) for w in paddle[name]
        ]
    older, newer = words("formats/ctw1500/train/gt")["1"], words("formats/ctw1500/train/gt_xml")["1"]
    assert np.median([max(iou(old.polygon, new.polygon) for new in newer) for old in older]) > 0.9
    curves, outlines = words("formats/abcnet_coco_bezier")["1019"], words("formats/ctw1500/test/gt_28.zip")["1019"]
    assert min(max(iou(curve.polygon, word.polygon) for word in outlines) for curve in curves) > 0.7


@pytest.mark.parametrize(("paper", "f50", "f75"), [("textsnake", 0.95, 0.85), ("psenet", 0.95, 0.85)])
def test_ceilings_on_total_text(shared, run, monkeypatch, paper, f50, f75):
    monkeypatch.setenv("CURVEBENCH_DATA", str(shared / "data"))
    result = json.loads(run("ceiling", "--paper", paper, "--dataset", "totaltext", "--json", "score=heldout"))
    assert result["f50"] > f50
    assert result["f75"] > f75
