"""Files as people save them give the clean file's score, or a message that names the cause."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from helpers import star, write

from curvebench.common.annotations import Detection
from curvebench.datasets.formats import files
from curvebench.datasets.formats.lines import format_detections
from curvebench.datasets.formats.read import read_labels, read_predictions

TRUTH = "10,10,90,10,90,40,10,40,Exit\n10,60,90,60,90,90,10,90,Way\n200,10,290,10,290,40,200,40,###\n"
FOUND = "10,10,90,10,90,40,10,40,0.9\n300,60,390,60,390,90,300,90,0.8\n400,60,490,60,490,90,400,90,0.7\n"
FOUND += "200,10,290,10,290,40,200,40,0.6\n"
CLEAN = {"precision": 1 / 3, "recall": 1 / 2, "ap": 1 / 2}
RESAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n,,,,,,,,\n"),
    "spaces round numbers": lambda text: " " + text.replace(",", " , "),
    "spaces": lambda text: text.replace(",", " "),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "trailing comma": lambda text: text.replace("\n", ",\n"),
    "quoted fields": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "spellings of numbers": lambda text: text.replace("10,", "1e1,").replace("40,", "+40.0,").replace("60,", "060.,"),
}


@pytest.fixture
def score(run, tmp_path):
    def call(*options, truth=TRUTH, found=FOUND, fails=False):
        write(tmp_path / "gt", truth if isinstance(truth, dict) else {"gt_img_1.txt": truth})
        write(tmp_path / "pred", found if isinstance(found, dict) else {"res_img_1.txt": found})
        output = run("evaluate", "--gt", tmp_path / "gt", "--pred", tmp_path / "pred", "--json", *options, fails=fails)
        return output if fails else json.loads(output)

    return call


def measures(result):
    return pytest.approx({name: result[name] for name in CLEAN})


@pytest.mark.parametrize("change", RESAVED)
def test_resaved_files_score_as_clean_ones(score, change):
    assert measures(score(truth=RESAVED[change](TRUTH), found=RESAVED[change](FOUND))) == CLEAN


@pytest.mark.parametrize(
    "name", ["img_1.txt", "RES_IMG_1.TXT", "out/res_img_1.jpg.txt", "task1_img_1.txt", "img_1_det.txt"]
)
def test_files_pair_by_image_name(score, name):
    assert measures(score(truth={"GT_img_1.Txt": TRUTH}, found={name: FOUND})) == CLEAN


def test_a_zip_with_a_wrapping_folder_and_clutter(run, tmp_path):
    for name, content in (("gt", TRUTH), ("res", FOUND)):
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.writestr(f"submit/{name}_img_1.txt", content)
            for clutter in (f"__MACOSX/submit/._{name}_img_1.txt", "submit/.DS_Store", "submit/readme.txt"):
                archive.writestr(clutter, "\0clutter")
    result = run("evaluate", "--gt", tmp_path / "gt.zip", "--pred", tmp_path / "res.zip", "--json")
    assert measures(json.loads(result)) == CLEAN


@pytest.mark.parametrize("others", ["", TRUTH])
@pytest.mark.parametrize("text", ["100,000", "1996", "3.50", "a, b", "007"])
def test_a_number_after_the_corners_is_a_word(tmp_path, text, others):
    ((word, *_),) = (
        e.words for e in read_labels(write(tmp_path, {"gt_a.txt": f"10,10,90,10,90,40,10,40,{text}\n{others}"})).entries
    )
    assert (word.polygon.shape, word.text) == ((4, 2), text)


def test_polygons_with_an_empty_or_a_doubtful_transcript(score, tmp_path):
    worded = "0,0,5,0,9,0,9,9,5,9,0,9,A\n"
    (entry,) = read_labels(write(tmp_path / "a", {"a.txt": worded + "3,432,140,407,145,310,2,343,\n"})).entries
    assert (len(entry.words[1].polygon), entry.words[1].text) == (4, "")
    assert "vertex or a transcript" in score(truth=worded + "0,0,9,0,9,9,0,9,100,200\n", fails=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"10,10,90,10,90,40,10,Exit", "7 numbers"),
        (b"10,10,nan,10,90,40,10,40,Exit", "nan"),
        (b"10,10,90,10,90,40,10,1e30,Exit", "within 10,000,000"),
        (b"10,10,90,10,90,40,10,40,caf\xe9", "not UTF-8"),
    ],
)
def test_a_broken_label_line_is_named(score, line, cause):
    message = score(truth=TRUTH.encode() + line, fails=True)
    assert "gt_img_1.txt, line 4" in message
    assert cause in message


@pytest.mark.parametrize(
    "line", ["10,10,90,10,90,40,10,40", "10,10,90,10,90,40,10,0.9", "1,1,9,1,9,4,1,4,nan", "1,1,9"]
)
def test_a_broken_prediction_line_is_named(score, line):
    assert "res_img_1.txt, line 5" in score(found=FOUND + line, fails=True)


def test_a_point_that_may_group_thousands_is_not_guessed(score):
    assert "line 1: is 1.100 thousands" in score(found="10;10;1.100;10;1.100;40;10;40\n", fails=True)
    assert score(found="10.25;10;90.125;10;90;40;10;40\n")["precision"] == 1


def test_utf16_is_refused_without_guessing(score):
    assert "gt_img_1.txt, line 1: this is not UTF-8" in score(truth=TRUTH.encode("utf-16"), fails=True)


def test_detections_on_an_empty_label_file_are_false(score):
    result = score(truth={"a.txt": TRUTH, "b.txt": ""}, found={"a.txt": FOUND, "b.txt": FOUND})
    assert (result["precision"], result["recall"]) == (1 / 7, 1 / 2)


def test_an_image_without_a_prediction_file_counts_and_is_reported(score, run):
    result = score(truth={"a.txt": TRUTH, "b.txt": TRUTH}, found={"a.txt": FOUND})
    assert (result["recall"], result["images_without_file"]) == (1 / 4, 1)
    assert "1 of 2 images have no prediction file" in run.err


def test_names_that_match_no_image_are_shown_from_both_sides(score):
    message = score(found={"photo7.txt": FOUND}, fails=True)
    assert "'photo7.txt'" in message
    assert "'gt_img_1.txt'" in message


def test_two_files_for_one_image_are_refused(score):
    assert "name the same image" in score(found={"img_1.txt": FOUND, "res_img_1.txt": FOUND}, fails=True)


def test_truth_with_nothing_but_ignored_text_is_refused(score):
    assert "no text but ignored text" in score(truth=TRUTH.splitlines()[2], fails=True)


def test_swapped_axes_stop_the_command(score, run):
    swapped = "10,10,10,90,40,90,40,10\n60,10,60,90,90,90,90,10\n"
    assert "--order yx" in score(found=swapped, fails=True)
    assert run.out == ""
    assert score("--order", "yx", found=swapped)["f"] == 1


def test_five_numbers_are_settled_by_the_protocol_or_a_flag(score):
    found = "10,10,90,40,0.5\n"
    assert score(found=found)["ap"] == 0.5
    assert score("--protocol", "td500", found=found)["f"] == 0  # turned by half a radian
    assert "--pred-format rbox or box,score" in score("--protocol", "all", found=found, fails=True)
    assert score("--protocol", "all", "--pred-format", "box,score", found=found)["td500"]["recall"] == 0.5


def test_all_protocols_stand_side_by_side(score, run, tmp_path):
    assert len(score("--protocol", "all")) == 9
    result = score("--protocol", "all", found="10,10,90,10,90,40,10,40,EXIT\n10,60,90,60,90,90,10,90,Wax\n")
    assert (len(result), result["iou"]["f"], result["e2e"]["f"]) == (11, 1, 0.5)
    table = run("evaluate", "--gt", tmp_path / "gt", "--pred", tmp_path / "pred", "--protocol", "all")
    assert ["e2e", *["50.0", "[50.0,", "50.0]"] * 3] in [line.split() for line in table.splitlines()]


def test_details_give_tallies_and_matches(score):
    assert score("--details")["per_image"] == {"gt_img_1.txt": {"tallies": [1, 2, 1, 3], "matches": [[0, 0]]}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--protocol", "hmean"], "Unknown protocol 'hmean'"),
        (["--protocol", "e2e"], "transcript"),
        (["--pred-format", "oval"], "Unknown line format"),
        (["--report", "page.html"], "--images"),
    ],
)
def test_wrong_options(score, options, message):
    assert message in score(*options, fails=True)


def test_limits(score, monkeypatch):
    assert "limit is 50,000" in score(found=FOUND * 12_501, fails=True)
    assert "10,000 vertices" in score(found="1,2," * 10_001 + "0.5", fails=True)
    monkeypatch.setattr(files, "MAX_LABEL_BYTES", 50)
    assert "the limit is 50" in score(fails=True)
    monkeypatch.setattr(files, "MAX_FILES", 0)
    assert "limit of 0 files" in score(fails=True)


@pytest.mark.parametrize("seed", range(20))
def test_written_predictions_read_back_the_same(tmp_path, seed):
    random = np.random.default_rng(seed)
    texts = ["", "100,000", '"', "a\\b", " x,", "1e5"] if seed % 2 else [None]
    written = [
        Detection(
            star(random)[: 4 if seed % 3 == 0 else None].round(1), round(random.random(), 4), random.choice(texts)
        )
        for _ in range(random.integers(1, 8))
    ]
    (read,) = read_predictions(write(tmp_path, {"a.txt": format_detections(written)}), ["a"], protocol="iou").detections
    assert [(d.polygon.tolist(), d.score, d.text) for d in read] == [
        (d.polygon.tolist(), d.score, d.text) for d in written
    ]


@pytest.mark.parametrize("command", [["--help"], ["evaluate", "--gt", "gt", "--pred", "pred"]])
def test_help_and_evaluate_do_not_import_torch(score, tmp_path, command):
    score()
    code = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); "
    code += "from curvebench.suite.cli import main; sys.exit(main())"
    assert subprocess.check_output([sys.executable, "-c", code, *command], cwd=tmp_path, text=True).endswith("False\n")
