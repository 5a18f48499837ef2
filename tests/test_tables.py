import csv
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from helpers import made_up_record, store

from curvebench.suite import record
from curvebench.suite.comparison import Entrant, difference, rankings
from curvebench.suite.folders import PACKAGES, RESULTS
from curvebench.suite.formats import Table, as_csv, as_latex, as_markdown
from curvebench.suite.text import interval

HOSTILE = "=1+1 <b>a|b</b> [x](y) *c* 50% $x_1$ \\input{z} & #~^"
BASE = np.random.default_rng(0).integers(2, 9, 60).tolist()
BETTER = [count + 1 for count in BASE]


@pytest.fixture
def only_mine(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "PUBLISHED", tmp_path / "none")


def compiled(folder, tables):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    body = "\\clearpage\n".join(tables)
    (folder / "all.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\\end{{document}}"
    )
    result = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:]
    return (folder / "all.pdf").stat().st_size


def test_the_committed_tables_are_those_of_the_records(run, tmp_path):
    run("tables", "--out", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(p.name for p in (RESULTS / "tables").iterdir())
    for path in tmp_path.iterdir():
        if path.suffix not in (".png", ".pdf"):  # pictures depend on the versions of matplotlib and zlib
            assert path.read_bytes() == (RESULTS / "tables" / path.name).read_bytes(), f"{path.name}: run `make tables`"
    shown = re.search(r"<!-- leaderboard -->\n(.*)<!-- /", (PACKAGES / "README.md").read_text(), re.DOTALL)[1]
    assert shown == (tmp_path / "totaltext-quick-scores.md").read_text()


def test_the_committed_latex_compiles(tmp_path):
    assert compiled(tmp_path, [path.read_text() for path in (RESULTS / "tables").glob("*.tex")]) > 10_000


def test_the_same_records_give_the_same_bytes(run, home, tmp_path, only_mine):
    store(home, made_up_record(HOSTILE, BASE), made_up_record(HOSTILE, BETTER, variant="x=$1"))
    for name in ("a", "b"):
        run("tables", "--mine", "--out", tmp_path / name)
    one, other = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("a", "b"))
    assert one == other
    assert {"synth-quick-ablations.pdf", "synth-quick-iou.png", "synth-quick-slices.tex"} <= one.keys()


def test_a_tables_figures(run, home, tmp_path, only_mine):
    store(
        home, made_up_record("Low", [5] * 4), made_up_record("High", [10] * 4), made_up_record("High", [8] * 4, seed=1)
    )
    run("tables", "--mine", "--out", tmp_path)
    high, low = csv.DictReader((tmp_path / "synth-quick-scores.csv").read_text().splitlines())
    assert list(high.values())[:7] == [
        "High",
        "100.0",
        "90.0",
        "94.4 [94.4, 94.4]",
        "2, range 11.1",
        "resolved",
        "11.5",
    ]
    assert list(low.values())[:6] == ["Low", "100.0", "50.0", "66.7 [66.7, 66.7]", "1", ""]
    assert "not the official copy" in high["caption"]


def test_the_table_of_pseudo_labels(run, home, tmp_path, only_mine):
    def mined(seed, *values):
        names = (f"pseudo_labels/round{k}/{measure}" for k in (1, 2) for measure in ("precision", "recall"))
        figures = dict(zip(names, values, strict=True)) | {"mined_images": 9}
        return made_up_record("A", [5, 5], seed, figures=figures, supervision="some polygons, and boxes of the rest")

    control = made_up_record("A", [2, 2], variant="x=no", supervision="some polygons, and nothing of the rest")
    store(home, mined(0, 0.5, 0.1, 0.7, 0.3), mined(1, 0.7, 0.3, 0.9, 0.5), control)
    run("tables", "--mine", "--out", tmp_path)
    rows = csv.reader((tmp_path / "synth-quick-labels.csv").read_text().splitlines())
    assert [row[:5] for row in rows][1:] == [
        ["A", "boxes of the rest", "66.7 [66.7, 66.7]", "60.0, 80.0", "20.0, 40.0"],
        ["A (x=no)", "nothing of the rest", "33.3 [33.3, 33.3]", "", ""],
    ]


def cells(path):
    return [row[:-1] for row in csv.reader(path.read_text().splitlines())]


def test_the_table_of_leads_holds_every_pair(run, home, tmp_path, only_mine):
    found = {"A": [10] * 4, "B": [10, 10, 0, 0], "C": [0, 0, 10, 6]}
    store(home, *(made_up_record(title, counts) for title, counts in found.items()))
    run("tables", "--mine", "--out", tmp_path)
    assert cells(tmp_path / "synth-quick-leads.csv") == [
        ["Place", "Method", "F", "2", "3"],
        ["1", "A", "100.0", "(33.3)", "42.9"],
        ["2", "B", "66.7", "", "(9.5)"],
        ["3", "C", "57.1", "", ""],
    ]


def test_a_variant_meets_its_default_on_the_same_seeds_and_within_the_range_of_all(run, home, tmp_path, only_mine):
    defaults = [made_up_record("A", [count] * 4, seed) for seed, count in enumerate((5, 8))]
    store(home, *defaults, made_up_record("A", [6] * 4, variant="x=1"), made_up_record("A", [2] * 4, 1, "x=22"))
    run("tables", "--mine", "--out", tmp_path)
    assert cells(tmp_path / "synth-quick-ablations.csv")[1:] == [
        ["A", "x=1", "75.0", "66.7", "+8.3 [8.3, 8.3]", "unresolved"],
        ["A", "x=22", "33.3", "88.9", "-55.6 [-55.6, -55.6]", "resolved"],
    ]


def test_a_figure_that_rounds_to_zero_has_no_minus():
    assert interval((-0.0004, -0.0006)) == "[0.0, -0.1]"


def test_text_stays_text(tmp_path):
    table = Table(HOSTILE, ["Name", "Change"], [[HOSTILE, "-1.5 [-2.0, 0.1]"], ["[two\nlines]", "+2.0"]])
    assert list(csv.reader(as_csv(table).splitlines(keepends=True)))[1][:2] == [f"'{HOSTILE}", "-1.5 [-2.0, 0.1]"]
    assert r"\<b\>a\|b\</b\> [x]\(y) \*c\* 50% \$x_1\$ \\input{z} \&" in as_markdown(table).splitlines()[2]
    assert len(as_markdown(table).splitlines()) == 6
    assert r"50\% \$x\_1\$ \textbackslash{}input\{z\} \& \#" in as_latex(table)
    assert compiled(tmp_path, [as_latex(table)]) > 0


def test_pairing_resolves_what_overlapping_intervals_cannot():
    base, nudged = (Entrant([made_up_record("A", found)]) for found in (BASE, BETTER[:20] + BASE[20:]))
    assert nudged.interval("iou")[0] < base.interval("iou")[1]
    assert difference(nudged, base, "iou").verdict == "resolved on one seed"
    assert difference(Entrant([made_up_record("B", BASE[::-1])]), base, "iou").verdict == "unresolved"
    assert difference(base, base, "iou")[:2] == (0, (0, 0))


def test_a_difference_within_the_spread_over_seeds_is_unresolved(run, home, only_mine):
    one, other = made_up_record("A", BETTER), made_up_record("B", BASE)
    store(home, one, other)
    assert run("compare", one.name, other.name).endswith(": resolved on one seed.\n")
    store(home, made_up_record("A", [count - 1 for count in BASE], seed=1))
    output = run("compare", one.name, other.name)
    assert f"Difference +{100 * (one.scores['iou'].f - other.scores['iou'].f):.1f}" in output
    assert output.endswith(": unresolved.\n")


def test_rankings_never_mix(run, home, only_mine):
    edited = made_up_record("A", BASE, seed=1, source={"digest": "other"})
    runs = [made_up_record("A", BASE), edited, made_up_record("A", BASE, key="k2")]
    assert [[len(entrant.runs) for entrant in ranking] for ranking in rankings(runs)] == [[1, 1], [1]]
    store(home, *runs)
    assert "cannot be compared" in run("compare", runs[0].name, runs[2].name, fails=True)
    assert "fits 3 runs" in run("compare", "a-", "a-", fails=True)


def test_published_seeds_are_one_method_across_commits_and_only_the_same_code_joins_them():
    digests = ["old", "new", "new", "edited"]
    runs = [made_up_record("A", BASE, seed=seed, source={"digest": digest}) for seed, digest in enumerate(digests)]
    (ranking,) = rankings(runs, {runs[0].id, runs[1].id})
    assert sorted([made.seed for made in entrant.runs] for entrant in ranking) == [[0, 1, 2], [3]]


@pytest.mark.parametrize("path", record.published_paths(), ids=lambda path: path.stem)
def test_a_published_runs_predictions_give_its_scores(shared, run, monkeypatch, path):
    monkeypatch.setenv("CURVEBENCH_DATA", str(shared / "data"))
    made, predictions = record.read_record(path).record, path.with_suffix(".zip")
    scores = json.loads(
        run("evaluate", "--dataset", made.dataset, "--pred", predictions, "--protocol", "all", "--json")
    )
    assert {name: s["f"] for name, s in scores.items()} == pytest.approx({name: s.f for name, s in made.scores.items()})


@pytest.mark.parametrize(
    "section", (PACKAGES / "docs/findings.md").read_text().split("\n## ")[1:], ids=lambda text: text.partition("\n")[0]
)
def test_every_figure_of_the_findings_is_in_a_table_that_its_section_links(section):
    def figures(text):
        return set(re.findall(r"(?<![\w.])[-+]?\d+\.\d+", text))

    tables = re.findall(r"\]\(\.\./results/(tables/[\w-]+\.md)\)", section)
    assert tables
    assert figures(section) <= figures("".join((RESULTS / name).read_text() for name in tables))
