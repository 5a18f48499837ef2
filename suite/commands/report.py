"""`curvebench report`."""

from argparse import Namespace

from curvebench.suite.folders import home
from curvebench.suite.record import find_record
from curvebench.suite.reopening import scored_scenes
from curvebench.suite.report import write_report
from curvebench.suite.scoring import load_predictions


def main(arguments: Namespace) -> None:
    stored = find_record(arguments.run)
    record = stored.record
    scenes = scored_scenes(record, arguments.path, arguments.labels)
    page = (
        arguments.out or home() / "reports" / f"{stored.path.parent.name if stored.is_own else stored.path.stem}.html"
    )
    title = f"{record.method}, seed {record.seed}: {record.ranking.caption}"
    write_report(page, title, scenes, load_predictions(stored.predictions, scenes))
    print(page)
