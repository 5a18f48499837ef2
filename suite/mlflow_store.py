"""Records as MLflow shows them: an experiment for each ranking, and a run for each record."""

import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from hashlib import sha256

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # read at import
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")  # the default waits four minutes for a dead server
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from curvebench.suite.folders import home
from curvebench.suite.record import PICTURE, Heading, Ranking, Record, Stored
from curvebench.suite.text import flattened

FAILURES = (MlflowException, SQLAlchemyError, OSError)
VIEW = "leaderboard"
COLUMNS = ("f", "f_lower", "f_upper", "precision", "recall", "iou_f")  # the UI shows them in alphabetical order
ID_TAG, CONTENT_TAG = "curvebench.id", "curvebench.content"
MAX_TITLE = 400  # MLflow refuses experiment names over 500 characters


class Store:
    def __init__(self, uri: str, local: bool) -> None:
        logging.getLogger("mlflow").setLevel(logging.ERROR)
        self.uri, self.local = uri, local
        self.lock = FileLock(home() / "mlflow.lock")  # two processes creating one database corrupt it
        with self.lock:
            self.client = MlflowClient(uri)
        self.experiments: dict[str, str] = {}

    def experiment_for(self, ranking: Ranking) -> str:
        if ranking.key not in self.experiments:
            name = ", ".join(filter(None, (ranking.title[:MAX_TITLE], ranking.protocol, ranking.note)))
            name += f" [{ranking.key}]"
            view = {
                "orderByKey": "metrics.`f`",
                "orderByAsc": False,
                "selectedColumns": [*(f"metrics.`{column}`" for column in COLUMNS), "params.`seed`"],
            }
            tags = {
                f"mlflow.sharedViewState.{VIEW}": json.dumps(view),
                "mlflow.experimentKind": "custom_model_development",
            }
            artifacts = (home() / "artifacts" / ranking.key).as_uri() if self.local else None
            with self.lock:
                found = self.client.get_experiment_by_name(name)
                if found and found.lifecycle_stage == "deleted":
                    self.client.restore_experiment(found.experiment_id)
                created = found.experiment_id if found else self.client.create_experiment(name, artifacts, tags)
            self.experiments[ranking.key] = created
        return self.experiments[ranking.key]

    def link(self, ranking: Ranking) -> str:
        """The path, on the UI's address, of a ranking in order."""
        query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
        return f"/#/experiments/{self.experiment_for(ranking)}/runs?{query}"

    def run_for(self, heading: Heading) -> str:
        experiment = self.experiment_for(heading.ranking)
        with self.lock:
            found = self.client.search_runs([experiment], f"tags.`{ID_TAG}` = '{heading.id}'", max_results=1)
            return found[0].info.run_id if found else self._create(heading, None)

    def _create(self, heading: Heading, started: int | None) -> str:
        tags = {ID_TAG: heading.id, "mlflow.user": "curvebench", "run": heading.name, "command": heading.command}
        run_id = self.client.create_run(self.experiment_for(heading.ranking), started, tags, heading.method).info.run_id
        named = {"paper": heading.paper, "dataset": heading.dataset, "budget": heading.budget}
        params = [Param(name, str(value)) for name, value in (named | flattened(heading.config)).items()]
        self.client.log_batch(run_id, params=params)
        return run_id

    def log_curves(self, run_id: str, stage: str, curves: Mapping[str, Sequence[tuple[int, float]]]) -> None:
        """A point's time is fixed, so that logging it again after a resume adds nothing."""
        points = [Metric(f"{stage}/{name}", value, 0, step) for name, curve in curves.items() for step, value in curve]
        self.client.log_batch(run_id, points)

    def add(self, records: Iterable[Stored]) -> int:
        """Import the records that are new or were rescored, and say how many those were."""
        known: dict[str, dict[str, tuple[str, str | None]]] = {}
        added = 0
        for stored in records:
            record, experiment = stored.record, self.experiment_for(stored.record.ranking)
            content = sha256(record.model_dump_json().encode()).hexdigest()[:16]
            with self.lock:
                if experiment not in known:
                    known[experiment] = self._imported(experiment)
                run_id, logged = known[experiment].get(record.id, (None, None))
                if logged != content:
                    self._log(run_id, stored, content)
                    added += 1
        return added

    def _imported(self, experiment: str) -> dict[str, tuple[str, str | None]]:
        found: dict[str, tuple[str, str | None]] = {}
        token = None
        while True:
            page = self.client.search_runs([experiment], page_token=token)
            found |= {r.data.tags.get(ID_TAG, ""): (r.info.run_id, r.data.tags.get(CONTENT_TAG)) for r in page}
            if not (token := page.token):
                return found

    def _log(self, run_id: str | None, stored: Stored, content: str) -> None:
        record = stored.record
        ended = int(datetime.fromisoformat(record.finished).timestamp() * 1000)
        started = ended - int(1000 * (record.timings["training"] + record.timings["scoring"]))
        run_id = run_id or self._create(record, started)
        for name, stage in record.stages.items():
            self.log_curves(run_id, name, stage.curves)
        now = int(datetime.now().timestamp() * 1000)
        self.client.log_batch(run_id, [Metric(name, value, now, 0) for name, value in _figures(record).items()])
        for file in (stored.path, stored.predictions, stored.path.with_name(PICTURE)):
            if file.exists():
                self.client.log_artifact(run_id, str(file))
        self.client.set_terminated(run_id, end_time=ended)
        self.client.log_batch(run_id, tags=[RunTag(CONTENT_TAG, content)])  # last, so a broken import is repeated


def _figures(record: Record) -> dict[str, float]:
    """Scores are rounded percentages, because the UI's table never rounds."""
    own = record.scores[record.ranking.protocol]
    ranked = (own.f, *own.intervals["f"], own.precision, own.recall, record.scores["iou"].f)
    shares = dict(zip(COLUMNS, ranked, strict=True))
    for name, score in record.scores.items():
        low, high = score.intervals["f"]
        measures = {"precision": score.precision, "recall": score.recall, "f": score.f, "f_lower": low, "f_upper": high}
        shares |= {f"{name}/{measure}": value for measure, value in measures.items()}
    seconds = {f"seconds/{name}": value for name, value in record.timings.items()}
    return {name: round(100 * value, 1) for name, value in shares.items()} | seconds | record.figures


def open_store() -> Store:
    """`MLFLOW_TRACKING_URI` selects a server; otherwise a SQLite file in the home folder."""
    return _open(os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home() / 'mlflow.db'}")


@cache
def _open(uri: str) -> Store:
    return Store(uri, local=not uri.startswith(("http:", "https:")))
