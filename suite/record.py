"""The run record: the one truth about a run. MLflow and every table are views of records."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from curvebench.common.errors import UserError
from curvebench.common.files import replacing
from curvebench.suite.folders import RESULTS, home

FORMAT = 1
RECORD, PREDICTIONS, WEIGHTS, PICTURE = "record.json", "predictions.zip", "weights.pt", "heldout.jpg"
LEXICON = "lexicon.txt"
PUBLISHED = RESULTS / "records"


class Data(BaseModel):
    fingerprint: str
    images: int
    form: str
    standing: str
    lender: str = ""
    """The dataset, if it is not the run's own."""


class Ranking(BaseModel):
    """Runs are comparable when they have the same `key`."""

    key: Annotated[str, Field(pattern=r"^\w+$")]
    """A digest of the data, the scored split, the protocol and everything that the budget fixes."""
    title: str
    protocol: str
    note: str
    """What a reader of any of its scores must be told about the data."""
    supervision: str = ""
    """A short name for a setting with other labels than the dataset's own."""

    @property
    def caption(self) -> str:
        return f"{self.title} ({self.note})" if self.note else self.title


class Heading(BaseModel):
    """What is known before training."""

    format: int = FORMAT
    name: Annotated[str, Field(pattern=r"^[\w-]+$")]
    id: Annotated[str, Field(pattern=r"^\w+$")]
    paper: str
    title: str
    variant: str
    """The overrides that keep the run in its ranking."""
    dataset: str
    budget: str
    seed: int
    split: Literal["test", "heldout"]
    ranking: Ranking
    command: str
    config: dict[str, Any]
    long_side: int
    data: dict[str, Data]
    source: dict[str, Any]
    supervision: str = "every label of the dataset"
    """What this run trained on."""
    started_from: str | None = None
    """The run whose weights it started from, in place of ImageNet's."""
    rectangles: bool | None = None
    """Whether outlines were reported as rectangles."""

    @property
    def method(self) -> str:
        return f"{self.title} ({self.variant})" if self.variant else self.title


class Measures(BaseModel):
    precision: float
    recall: float
    f: float
    ap: float | None = None
    intervals: dict[str, tuple[float, float]]
    words: int
    detections: int


class Scoring(BaseModel):
    """Everything that follows from the predictions and the ground truth alone."""

    scores: dict[str, Measures]
    f_by_iou: dict[str, float]
    slices: dict[str, tuple[int, int]]
    """By kind of word: how many `iou` matched, and how many there are."""
    images: list[str]
    tallies: dict[str, list[list[int | float]]]
    """By protocol, over `images`: recall credit, counted words, precision credit, counted detections."""


class Stage(BaseModel):
    step: int
    seconds: float
    waiting_seconds: float
    words_given_up: int
    curves: dict[str, list[tuple[int, float]]]


class Training(BaseModel):
    finished: str
    packages: dict[str, str]
    hardware: dict[str, Any]
    parameters: int
    thresholds: dict[str, float]
    timings: dict[str, float]
    figures: dict[str, float]
    stages: dict[str, Stage]


class Record(Scoring, Training, Heading):
    pass


class Stored(NamedTuple):
    record: Record
    path: Path

    @property
    def is_own(self) -> bool:
        return self.path.name == RECORD

    @property
    def weights(self) -> Path:
        weights = self.path.with_name(WEIGHTS)
        if not (self.is_own and weights.exists()):
            raise UserError(f"{self.path} has no {WEIGHTS} beside it. Train the run here: {self.record.command}")
        return weights

    @property
    def predictions(self) -> Path:
        return self.path.with_name(PREDICTIONS) if self.is_own else self.path.with_suffix(".zip")


def write_record(record: Record, path: Path) -> None:
    """One field a line, so that a change to a published record reads well in a diff."""
    fields = record.model_dump(mode="json", exclude_none=False)
    lines = (f"{json.dumps(name)}: {json.dumps(value, separators=(',', ':'))}" for name, value in fields.items())
    with replacing(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read_record(path: Path) -> Stored:
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
            raise UserError(f"{path} has format {content['format']}; this release reads {FORMAT}. Upgrade curvebench.")
        return Stored(Record.model_validate(content), path)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{path} is not a run record: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from error
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not a run record: {error}.") from error


def published_paths() -> list[Path]:
    return sorted(PUBLISHED.glob("*.json"))


def published_records() -> list[Record]:
    return [read_record(path).record for path in published_paths()]


def own_paths() -> list[Path]:
    return sorted((home() / "runs").glob(f"*/{RECORD}"))


def read_records(paths: Iterable[Path]) -> list[Stored]:
    """Each run once; the last copy counts."""
    return list({stored.record.id: stored for stored in map(read_record, paths)}.values())


def find_record(run: str) -> Stored:
    """`run` is a run's folder, a record's file, or a part of one run's name. The user's own copy comes first."""
    for path in (Path(run) / RECORD, Path(run)):
        if path.is_file():
            return read_record(path)
    paths = {path.stem: path for path in published_paths()} | {path.parent.name: path for path in own_paths()}
    found = [run] if run in paths else sorted(name for name in paths if run in name)
    if not found:
        raise UserError(f"No run is named like '{run}'. Runs lie in {home() / 'runs'} and {PUBLISHED}.")
    if len(found) > 1:
        raise UserError(f"'{run}' fits {len(found)} runs, among them {' and '.join(found[:2])}. Give more of the name.")
    return read_record(paths[found[0]])
