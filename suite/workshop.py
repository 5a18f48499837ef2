"""What a paper trains in: the shared loop, stage by stage, with progress shown and weights reused."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from torch import nn
from tqdm import tqdm

from curvebench.common.annotations import Detection, Scene
from curvebench.common.hardware import Hardware
from curvebench.common.inference import Detector, Viewing
from curvebench.common.paper import AnyPaper
from curvebench.common.training import History, fit
from curvebench.datasets.splits import fingerprint
from curvebench.suite.audit import audit
from curvebench.suite.drawing import contact_sheet, overlay, save_picture
from curvebench.suite.folders import home
from curvebench.suite.plan import Course, Plan
from curvebench.suite.provenance import digest, source_digest, weights_digest
from curvebench.suite.remembering import RememberingDetector
from curvebench.suite.thresholds import detect_all, pick
from curvebench.suite.tracking import LiveRun

REVIEW_IMAGES, PICTURE_IMAGES = 32, 6
STAGE_SEED_STEP = 1_000_003  # under one seed, a later stage on the same images would repeat an earlier one's crops


@dataclass
class Reviewer:
    """Looks at a network on held-out images."""

    heldout: Sequence[Scene]
    protocol: str
    viewing: Viewing
    hardware: Hardware
    picture: Path
    boxed: bool

    def draw(self, predictions: Sequence[Sequence[Detection]]) -> None:
        shown = zip(self.heldout, predictions[:PICTURE_IMAGES], strict=False)
        save_picture(contact_sheet([overlay(scene, found) for scene, found in shown]), self.picture)

    def glance(self, paper: AnyPaper, network: nn.Module) -> float:
        """F on a few images, at the default threshold and one scale."""
        detector = Detector(paper, network, replace(self.viewing, scales=(1.0,)), self.hardware)
        choice = pick(detector, self.heldout[:REVIEW_IMAGES], self.protocol, paper.thresholds[2:3], self.boxed)
        self.draw(choice.predictions)
        return choice.f


@dataclass
class Progress:
    """One stage's `Observer`: a bar on a terminal, and a line at each review anywhere."""

    paper: AnyPaper
    stage: str
    steps: int
    reviewer: Reviewer
    live: LiveRun
    shown: dict[str, str] = field(default_factory=dict)
    bar: Any = None

    def review(self, network: nn.Module) -> dict[str, float]:
        return {"heldout_f": self.reviewer.glance(self.paper, network)} if self.reviewer.heldout else {}

    def advanced(self, step: int, values: dict[str, float]) -> None:
        if self.bar is None:
            if step > 1:
                print(f"Resuming {self.stage} from step {step - 1}.", file=sys.stderr)
            self.bar = tqdm(desc=self.stage, total=self.steps, initial=step - 1, disable=None, smoothing=0.02)
        self.bar.update()
        if values:
            self.shown["loss"] = f"{values['loss']:.3f}"
            self.live.log(self.stage, step, values)
        if "heldout_f" in values:
            self.shown["held-out F"] = f"{100 * values['heldout_f']:.1f}"
            figures = ", ".join(f"{name} {value}" for name, value in self.shown.items())
            tqdm.write(f"{self.stage}: step {step} of {self.steps}, {figures}", sys.stderr)
            self.live.attach(self.reviewer.picture)
        self.bar.set_postfix(self.shown, refresh=False)
        if step == self.steps:
            self.bar.close()


@dataclass
class SharedWorkshop:
    """A stage's checkpoint is named by all that decides it. So runs that differ only later share it."""

    plan: Plan
    reviewer: Reviewer
    live: LiveRun
    stages: dict[str, History] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)

    @property
    def data(self) -> Mapping[str, Sequence[Scene]]:
        return self.plan.handout.data

    @property
    def folder(self) -> Path:
        return home() / "cache" / "made"

    def fit(
        self,
        paper: AnyPaper,
        network: nn.Module,
        scenes: Sequence[Scene],
        stage: str = "train",
        share: float = 1.0,
        rate: float = 1.0,
    ) -> None:
        whole = self.plan.courses[0].recipe
        schedule = replace(whole.schedule, crops=round(whole.schedule.crops * share))
        recipe = replace(whole, schedule=schedule, learning_rate=whole.learning_rate * rate)
        self.follow(paper, network, Course(stage, scenes, recipe))

    def follow(self, paper: AnyPaper, network: nn.Module, course: Course) -> None:
        stage, scenes, recipe = course
        recipe = replace(recipe, seed=(recipe.seed + len(self.stages) * STAGE_SEED_STEP) % 2**31)
        source = self._source(paper, network, with_decoder=False)
        doubts = [word.confidence for scene in scenes for word in scene.words if word.confidence != 1]
        data = fingerprint(scenes), doubts, [scene.long_side for scene in scenes if scene.long_side]
        key = digest(source, paper.training_switches(), asdict(recipe), data, weights_digest(network))
        checkpoint = home() / "stages" / f"{key}.pt"
        progress = Progress(paper, stage, recipe.schedule.steps, self.reviewer, self.live)
        with FileLock(checkpoint.with_suffix(".lock")):  # a run that needs the same weights waits for them
            self.stages[stage] = fit(paper, network, scenes, recipe, self.plan.hardware, checkpoint, progress)

    def _source(self, paper: AnyPaper, network: nn.Module, with_decoder: bool) -> str:
        """Procedures that train one of `common`'s detectors share its stages."""
        own_code = any(type(part).__module__.startswith("curvebench.papers.") for part in (paper, *network.modules()))
        return source_digest(self.plan.heading.paper if own_code else None, with_decoder)

    def detector(self, paper: AnyPaper, network: nn.Module) -> Detector:
        viewing, source = replace(self.plan.viewing, scales=(1.0,)), self._source(paper, network, with_decoder=True)
        return RememberingDetector(paper, network, viewing, self.plan.hardware, source=source)

    def detect(self, paper: AnyPaper, network: nn.Module, scenes: Sequence[Scene]) -> list[list[Detection]]:
        return detect_all(self.detector(paper, network), scenes, paper.thresholds[2:3])[0]

    def audit(self, name: str, scenes: Sequence[Scene], characters: bool = False) -> None:
        for measure, value in audit(scenes, self.plan.handout.hidden, characters).items():
            self.log(f"pseudo_labels/{name}/{measure}", round(value, 4))

    def log(self, name: str, value: float) -> None:
        self.figures[name] = value
