"""Every dataset as its archives unpack, every label form, downloads, and users' own folders."""

import hashlib
import io
import json
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import shapely
from helpers import box, iou, records, write
from PIL import Image
from scipy.io import savemat

from curvebench.common.annotations import Detection
from curvebench.common.errors import UserError
from curvebench.common.images import read_image
from curvebench.common.raster import paint
from curvebench.datasets import download
from curvebench.datasets.catalog import CATALOG, NAMES, Archive, Part, Source, SplitSource
from curvebench.datasets.custom import fitting_long_side
from curvebench.datasets.opening import Dataset
from curvebench.datasets.splits import hold_out
from curvebench.datasets.synth import synth_split
from curvebench.suite.scoring import save_predictions, score_predictions
from curvebench.suite.settings import choices

WORD, FLAT = box(10, 20, 70, 50), [10, 20, 70, 20, 70, 50, 10, 50]
LINE = "10,20,70,20,70,50,10,50"
CURVE = [(x, 20) for x in range(10, 71, 10)] + [(x, 50) for x in range(70, 9, -10)]
CURVE_LINE = ",".join(f"{x},{y}" for x, y in CURVE)
OFFSETS_LINE = "10,20,70,50," + ",".join(f"{x - 10},{y - 20}" for x, y in CURVE)
TOTAL_TEXT = "x: [[10 70\n  70 10]], y: [[20 20 50 50]], ornt: [u'h'], transcriptions: [u'Hi']\n"
SVT = '<tagset><image><imageName>img/a.jpg</imageName><taggedRectangles><taggedRectangle height="30" width="60" x="10" y="20"><tag>Hi</tag></taggedRectangle></taggedRectangles></image></tagset>'  # noqa: E501


def cells(*rows):
    array = np.empty((len(rows), len(rows[0])), object)
    for i, row in enumerate(rows):
        for k, value in enumerate(row):
            array[i, k] = value
    return array


def matlab(**content):
    savemat(file := io.BytesIO(), content)
    return file.getvalue()


def coco(**annotation):
    return json.dumps({"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [{"image_id": 1, **annotation}]})


def synthtext(boxes, text):
    corners = np.squeeze(np.transpose(boxes, (2, 1, 0)))
    characters = np.transpose([WORD] * len(text.replace(" ", "")), (2, 1, 0))
    return matlab(imnames=cells(["8/a.jpg"]), wordBB=cells([corners]), charBB=cells([characters]), txt=cells([text]))


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return file.getvalue()


COCO_TEXT = {
    "imgs": {"1": {"file_name": "a.jpg", "set": "val"}, "2": {"file_name": "b.jpg", "set": "train"}},
    "anns": {"5": {"mask": FLAT, "utf8_string": "Hi", "legibility": "legible"}},
    "imgToAnns": {"1": [5], "2": []},
}
MAT_ROW = ["x:", WORD[:, 0], "y:", WORD[:, 1], "Hi", "h"]
UNPACKED = [
    ("totaltext", "train", "Images/Train/img1.JPG", "txt_format/Train/poly_gt_img1.txt", TOTAL_TEXT, "totaltext-text"),
    *(
        (
            "totaltext",
            "test",
            "Images/Test/img1.jpg",
            "Groundtruth/Polygon/Test/poly_gt_img1.mat",
            content,
            "totaltext-mat",
        )
        for content in (matlab(polygt=cells(MAT_ROW)), matlab(gt=cells(MAT_ROW)))
    ),
    ("ctw1500", "test", "test_images/1001.jpg", "test_labels/0001001.txt", f"{CURVE_LINE},####Hi", "polygon,text"),
    ("ctw1500", "test", "ctw1500/test/text_image/1.jpg", "ctw1500/test/text_label_curve/1.txt", OFFSETS_LINE, "ctw"),
    (
        *("ctw1500", "train", "train_images/0001.jpg", "ctw1500_train_labels/0001.xml"),
        f'<a><image file="0001.jpg"><box><label>Hi</label><segs>{CURVE_LINE}</segs></box></image></a>',
        "ctw-xml",
    ),
    (
        "icdar2015",
        "test",
        "ch4_test_images/img_1.jpg",
        "Challenge4_Test_Task4_GT/gt_img_1.txt",
        f"{LINE},Hi",
        "quad,text",
    ),
    (
        *("icdar2013", "train", "Challenge2_Training_Task12_Images/100.jpg", "Challenge2_Training_Task1_GT/gt_100.txt"),
        *('10 20 70 50 "Hi"', "box,text"),
    ),
    (
        *("mlt2017", "train", "ch8_training_images/img_1.gif"),
        *("ch8_training_localization_transcription_gt_v2/gt_img_1.txt", f"{LINE},Latin,Hi", "quad,script,text"),
    ),
    ("td500", "test", "MSRA-TD500/test/IMG_1.JPG", "MSRA-TD500/test/IMG_1.gt", "0 0 10 20 60 30 0.0", "td500"),
    ("svt", "test", "svt1/img/a.jpg", "svt1/test.xml", SVT, "svt"),
    ("cocotext", "test", "train2014/a.jpg", "cocotext.v2.json", json.dumps(COCO_TEXT), "cocotext"),
    ("synthtext", "train", "SynthText/8/a.jpg", "SynthText/gt.mat", synthtext([WORD], "Hi"), "synthtext"),
]
CUSTOM = {
    "icdar": ("gt_a.txt", f"{LINE},Hi"),
    "coco polygon": ("x.json", coco(segmentation=[FLAT], bbox=[0, 0, 1, 1], text="Hi")),
    "coco box": ("x.json", coco(segmentation=[], bbox=[10, 20, 60, 30], text="Hi")),
    "coco bezier": (
        "x.json",
        coco(bezier_pts=[10, 20, 30, 20, 50, 20, 70, 20, 70, 50, 50, 50, 30, 50, 10, 50], rec=[40, 73, 96]),
    ),
    "mmocr": (
        "x.json",
        json.dumps({"data_list": [{"img_path": "a.jpg", "instances": [{"polygon": FLAT, "text": "Hi"}]}]}),
    ),
    "paddleocr": ("Label.txt", "images/a.jpg\t" + json.dumps([{"transcription": "Hi", "points": WORD.tolist()}])),
    "labelme": (
        "a.json",
        json.dumps(
            {
                "imagePath": "a.jpg",
                "shapes": [{"label": "Hi", "points": [[70, 50], [10, 20]], "shape_type": "rectangle"}],
            }
        ),
    ),
}


def custom(folder, home):
    return Dataset("custom", folder, home, folder)


def photos(folder, count, start=0, line=f"{LINE},Hi"):
    for k in range(start, start + count):
        write(folder, {f"p{k}.jpg": None, f"gt_p{k}.txt": line})
    return folder


def test_every_dataset_has_a_config_and_a_test():
    assert sorted(NAMES) == choices("dataset")
    assert {case[0] for case in UNPACKED} == CATALOG.keys()


@pytest.mark.parametrize("case", UNPACKED, ids=lambda case: f"{case[0]} {case[5]}")
def test_a_dataset_as_its_archives_unpack(tmp_path, home, case):
    name, split, image, labels, content, form = case
    write(tmp_path / name, {image: None, labels: content})
    read = Dataset(name, tmp_path, home).split(split)
    ((word,),) = (scene.words for scene in read.scenes)
    assert (read.form, read.standing) == (form, "incomplete")
    assert (iou(word.polygon, WORD), word.text, word.ignored) == (1, None if form in ("ctw", "td500") else "Hi", False)


@pytest.mark.parametrize("form", CUSTOM)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_custom_folder_in_each_form(tmp_path, home, form, mark):
    name, content = CUSTOM[form]
    for split in ("train", "test"):
        write(tmp_path / split, {"images/a.jpg": None, name: mark + content})
    for split in ("train", "test"):
        (scene,) = custom(tmp_path, home).split(split).scenes
        assert (scene.path, scene.as_viewed) == (tmp_path / split / "images/a.jpg", form == "labelme")
        assert (iou(scene.words[0].polygon, WORD), scene.words[0].text) == (pytest.approx(1), "Hi")


def test_each_way_of_marking_ignored_text(tmp_path):
    from curvebench.datasets.formats.read import read_labels

    files = {
        "a.txt": f"{LINE},###",
        "b.txt": TOTAL_TEXT.replace("u'h'", "u'#'"),
        "c.gt": "0 1 10 20 60 30 0",
        "d.json": coco(bbox=[10, 20, 60, 30], iscrowd=1),
        "e.json": json.dumps(COCO_TEXT).replace('"legible"', '"illegible"'),
        "f.txt": CUSTOM["paddleocr"][1].replace("Hi", "###"),
        "g.json": CUSTOM["mmocr"][1].replace('"text"', '"ignore": true, "text"'),
    }
    assert [word.ignored for entry in read_labels(write(tmp_path, files)).entries for word in entry.words] == [True] * 7


def test_synthtext_boxes_are_clipped_or_ignored_with_one_summary(tmp_path, home, caplog):
    boxes = [box(-30, 20, 70, 50), box(10, 20, 9000, 50), box(10, 20, 70, 20), WORD]
    write(tmp_path / "synthtext/SynthText", {"8/a.jpg": None, "gt.mat": synthtext(boxes, "a b c dd")})
    words = Dataset("synthtext", tmp_path, home).split("train").scenes[0].words
    assert [word.ignored for word in words] == [False, False, True, False]
    assert (words[0].polygon.min(), words[1].polygon.max(), len(words[3].characters)) == (0, 600, 2)
    assert caplog.messages == ["SynthText: 2 word boxes were clipped to the image, and 1 flat ones are ignored."]


def test_a_seeded_test_split_is_saved_and_outlives_new_images(tmp_path, home):
    first = [scene.name for scene in custom(photos(tmp_path, 20), home).split("test").scenes]
    grown = custom(photos(tmp_path, 20, start=20), home)
    assert [scene.name for scene in grown.split("test").scenes] == first
    assert (len(first), len(grown.split("train").scenes)) == (4, 36)


def test_every_image_gets_a_prediction_file_of_its_own(tmp_path, home):
    names = [
        "train/x.jpg",
        "test/x.jpg",
        "test/1.jpg",
        "test/01.jpg",
        "test/1.png",
        "test/license_7.jpg",
        "test/notes.jpg",
    ]
    labels = "".join(CUSTOM["paddleocr"][1].replace("images/a.jpg", name) + "\n" for name in names)
    lines = labels.splitlines(keepends=True)
    write(tmp_path, dict.fromkeys(names) | {"train.txt": lines[0], "test.txt": "".join(lines[1:])})
    scenes = custom(tmp_path, home).split("test").scenes
    assert {scene.name for scene in scenes} == {"x", "test-1-jpg", "test-01-jpg", "test-1-png", "license_7", "notes"}
    save_predictions(home / "out.zip", scenes, [[Detection(WORD, 0.5)]] * 6)
    assert score_predictions(home / "out.zip", scenes).scores["iou"].f == 1


def test_the_test_size_follows_the_height_of_the_text(tmp_path, home):
    scenes = custom(photos(tmp_path, 5, line="10,20,70,20,70,26,10,26,Hi"), home).split("train").scenes
    assert fitting_long_side(scenes) == 160 * 24 / 6


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"extra.png": None}, "extra.png has no label file"),
        ({"gt_lost.txt": ""}, "no such image"),
        ({"gt_p0.txt": "1,2,3,Hi"}, "gt_p0.txt, line 1"),
        ({"x.json": '{"images": ['}, "x.json"),
        ({"x.json": coco(bbox=[1, 2, float("nan"), 4])}, "region 1: coordinates must be finite"),
        ({"x.mat": b"\x80\x04pickle"}, "not a Total-Text or SynthText MATLAB file"),
        ({"x.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}, "entities"),
        ({f"gt_p{k}.txt": f"{LINE},###" for k in range(5)}, "no text but ignored text"),
    ],
)
def test_a_faulty_custom_folder_is_refused(run, tmp_path, files, message):
    assert message in run("data", "check", "custom", "--path", write(photos(tmp_path, 5), files), fails=True)


def test_check_counts_and_show_draws(run, tmp_path):
    lines = f"{LINE},Hi\n{LINE},###\n0,0,30,10,30,0,0,20,tie\n1,1,2,2,3,3,4,4,flat\n150,0,170,0,170,9,150,9,out"
    folder = write(photos(tmp_path / "set/test", 1), {"../train/a.jpg": None, "../train/a.txt": lines}).parent
    write(folder, {"train/b.jpg": None, "train/b.txt": ""})
    row = run("data", "check", "custom", "--path", folder).splitlines()[1]
    assert row.split()[:8] == ["train", "2", "1", "4", "1", "1", "1", "1"]
    run("data", "show", "custom", "--path", folder, "--out", tmp_path / "shown")
    assert read_image(tmp_path / "shown/a.png")[320, 300].tolist() == [170, 170, 170]  # the ignored word, drawn last


def test_training_on_a_custom_folder_records_no_path(reproduce, run, tmp_path, home):
    folder = photos(tmp_path / "my signs, (2026) é", 10)
    write(folder, {"gt_p0.txt": "", "gt_p1.txt": "0,0,90,30,90,0,0,60,tie"})
    reproduce("paper=psenet", "dataset=custom", f"dataset.path={folder}")
    (record,) = records(home)
    assert (record.data["train"].images, len(record.images)) == (8, 2)
    assert str(tmp_path) not in record.model_dump_json()
    assert "unchanged" in run("rescore", record.name, "--path", folder)
    for command in ("rescore", "report"):
        assert "keeps no paths. Add --path FOLDER." in run(command, record.name, fails=True)


def test_the_fingerprint_follows_content_and_not_spelling(tmp_path, home):
    def fingerprint(name, line):
        return custom(photos(tmp_path / name, 5, line=line), home).split("train").fingerprint

    assert fingerprint("a", f"{LINE},Hi") == fingerprint("b", f"\ufeff{LINE},Hi\r\n") != fingerprint("c", f"{LINE},Ho")


def test_a_tenth_is_held_out_whatever_the_order(scenes):
    training, heldout = hold_out(scenes)
    assert (len(training), len(heldout)) == (22, 2)
    assert hold_out(scenes[::-1])[1] == heldout
    assert set(training).isdisjoint(heldout)


class TestDownloads:
    @pytest.fixture
    def served(self, tmp_path, monkeypatch):
        """Puts in `svt`'s place a dataset on a server of the test's own."""
        Image.new("RGB", (160, 120)).save(image := io.BytesIO(), "JPEG")
        content = zipped({"set/a.jpg": image.getvalue(), "set/gt_a.txt": f"{LINE},Hi", "__MACOSX/set/._a.jpg": ""})
        folder = write(tmp_path / "served", {"set.zip": content})
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/set.zip"
        part = Part(("set",), Archive("set.zip", url, hashlib.md5(content).hexdigest()))
        monkeypatch.setitem(CATALOG, "svt", Source("iou", True, {"train": SplitSource(part, part, 1)}))
        yield folder / "set.zip"
        server.shutdown()
        server.server_close()

    def test_a_download_is_official_until_a_file_changes(self, served, run, data_root):
        assert run("data", "fetch", "svt").endswith("  official\n")
        write(data_root, {"svt/set/gt_a.txt": f"{LINE},Ho"})
        assert "not verified" in run("data", "check", "svt")

    def test_a_dead_link_says_which_file_goes_where(self, served, run, data_root):
        kept = served.rename(served.with_name("kept"))
        assert f"save it as {data_root / 'svt/set.zip'}" in run("data", "fetch", "svt", fails=True)
        kept.rename(data_root / "svt/set.zip")
        assert run("data", "fetch", "svt").endswith("  official\n")

    def test_a_wrong_checksum_leaves_nothing(self, served, run, data_root):
        served.write_bytes(zipped({"set/gt_a.txt": "other"}))
        assert "wrong checksum" in run("data", "fetch", "svt", fails=True)
        assert list(data_root.glob("svt/[!.]*")) == []

    @pytest.mark.parametrize("name", ["../out.txt", "/out.txt", "set\\..\\..\\out.txt"])
    def test_an_archive_cannot_write_outside_its_folder(self, tmp_path, name):
        folder = write(tmp_path / "in", {"a.zip": zipped({"fine.txt": "", name: ""})})
        with pytest.raises(UserError, match="outside the folder"):
            download.unpack([folder / "a.zip"], folder, "", False)
        assert list(tmp_path.rglob("*.txt")) == []

    def test_an_oversized_archive_is_refused(self, served, run, monkeypatch):
        monkeypatch.setattr(download, "MAX_ARCHIVE_BYTES", 100)
        assert "more than the limit" in run("data", "fetch", "svt", fails=True)


class TestSynth:
    def test_it_is_seeded(self, scenes, tmp_path):
        again, test = synth_split("train", tmp_path, 2).scenes, synth_split("test", tmp_path, 2).scenes
        assert again[1].path.read_bytes() == scenes[1].path.read_bytes() != test[1].path.read_bytes()

    def test_its_labels_are_complete(self, scenes):
        words = [word for scene in scenes for word in scene.words]
        assert {word.ignored for word in words} == {True, False}
        assert {len(word.polygon) > 4 for word in words} == {True, False}
        assert sum(len(scene.things) for scene in scenes) > len(scenes) / 2
        for word in (word for word in words if not word.ignored):
            assert len(word.characters) == len(word.text)
            assert shapely.contains_xy(shapely.Polygon(word.polygon), *word.characters.mean(axis=1).T).all()

    def test_colour_alone_does_not_find_the_text(self, scenes):
        colours, text = [], np.zeros((len(scenes), 384, 384), bool)
        for scene, mask in zip(scenes, text, strict=True):
            colours.append(read_image(scene.path) // 32 @ np.array([64, 8, 1]))
            for word in scene.words:
                paint(mask, word.polygon, True)
        colours = np.array(colours)
        share = np.bincount(colours[:16][text[:16]], minlength=512) / np.bincount(
            colours[:16].ravel(), minlength=512
        ).clip(1)
        guessed = share[colours[16:]] > text[:16].mean()
        assert text[16:][guessed].mean() < 2 * text[16:].mean()
