"""MLflow as a view of records, and the pages in a real browser."""

import re
import shutil
import socket
import subprocess
import sys

import pytest
from helpers import COMMAND, made_up_record, records, store, write

from curvebench.suite import mlflow_store
from curvebench.suite.record import own_paths, published_paths, read_records

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        arguments = [*QUIET, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=chromium, args=arguments)
        yield browser.new_page(viewport={"width": 1700, "height": 1600})
        browser.close()


@pytest.fixture
def links(home):
    """Starts `curvebench leaderboard`, and gives the links that it prints."""
    port = free_port()
    server = subprocess.Popen([COMMAND, "leaderboard", "--port", str(port)], stdout=subprocess.PIPE, text=True)
    yield [
        line.strip()
        for line in iter(lambda: server.stdout.readline() or None, "Ctrl+C stops the server.\n")
        if "http" in line
    ]
    server.terminate()
    assert server.wait() == 0
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port)) != 0


def logged(made):
    opened = mlflow_store.open_store()
    return opened.client.search_runs([opened.experiment_for(made.ranking)])


def test_records_are_imported_once_and_again_when_they_change(home):
    made = made_up_record("O'Neil", [5, 5])
    store(home, made, made_up_record("B", [9, 9]))
    opened = mlflow_store.open_store()
    assert [opened.add(read_records(own_paths() * 2)) for _ in range(2)] == [2, 0]
    store(home, made_up_record("O'Neil", [2, 2]))
    assert opened.add(read_records(own_paths())) == 1
    assert {run.info.run_name: run.data.metrics["f"] for run in logged(made)} == {"O'Neil": 33.3, "B": 94.7}

    (home / "mlflow.db").unlink()
    code = "from curvebench.suite.mlflow_store import *; from curvebench.suite.record import *; "
    code += "print(open_store().add(read_records(own_paths())))"
    assert subprocess.check_output([sys.executable, "-Pc", code], text=True) == "2\n"


def test_an_unreachable_server_loses_no_record(reproduce, run, home, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    reproduce("tracking=true")
    assert run.err.count("MLflow failed") == len(records(home)) == 1
    assert "MLFLOW_TRACKING_URI" in run("leaderboard", fails=True)


def test_the_link_opens_on_the_ranking_and_a_run_logs_to_that_server(links, page, reproduce, home, monkeypatch):
    published = [stored.record for stored in read_records(published_paths())]
    ranking = [made for made in published if made.ranking.title == "totaltext, quick v1"]
    expected = sorted(((round(100 * made.scores["deteval"].f, 1), made.method) for made in ranking), reverse=True)
    page.goto(links[0])
    page.wait_for_selector(f'[row-index="{len(expected) - 1}"] [col-id="metrics.`f`"]', timeout=120_000)

    def cell(row, column):
        return page.inner_text(f'[row-index="{row}"] [col-id="{column}"]').splitlines()[-1]

    shown = [(float(cell(row, "metrics.`f`")), cell(row, "attributes.`Run Name`")) for row in range(len(expected))]
    assert [f for f, _ in shown] == [f for f, _ in expected]
    assert set(shown) == set(expected)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", links[0].partition("/#")[0])
    reproduce("tracking=true")
    (run,) = logged(records(home)[0])
    assert (run.info.status, run.data.params["budget.schedule.crops"]) == ("FINISHED", "8")
    files = {file.path for file in mlflow_store.open_store().client.list_artifacts(run.info.run_id)}
    assert files == {"heldout.jpg", "predictions.zip", "record.json"}


def test_a_report_shows_each_mistake_and_runs_no_transcript(page, run, tmp_path):
    script = "<img src=x onerror=document.title='ran'>"
    truth = f"10,10,90,10,90,40,10,40,{script}\n10,60,90,60,90,90,10,90,Way\n"
    write(tmp_path, {"gt/<i>a.txt": truth, "images/<i>a.png": None, "<u>pred/<i>a.txt": "10,60,40,60,40,90,10,90\n"})
    folders = ["--gt", tmp_path / "gt", "--pred", tmp_path / "<u>pred", "--images", tmp_path / "images"]
    run("evaluate", *folders, "--report", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.title() == "<u>pred"
    assert page.locator("figcaption").all_inner_texts() == [f"<i>a: 1 missed. {script}", "<i>a: 1 loose. Way"]
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)") == [640, 640]
    assert re.search(r"loose\s+1\s+1", page.locator("table").inner_text())
