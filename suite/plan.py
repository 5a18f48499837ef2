"""Everything about a run that is known before it trains: its data, its identity and its ranking."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from curvebench.common.annotations import Scene
from curvebench.common.errors import UserError
from curvebench.common.hardware import Hardware, detect_hardware
from curvebench.common.inference import Viewing
from curvebench.common.recipe import Recipe
from curvebench.datasets.custom import fitting_long_side, object_scenes
from curvebench.datasets.opening import Dataset
from curvebench.datasets.splits import COPY_MARKS, Split, hold_out, without_copies
from curvebench.suite.folders import PACKAGES, data_root, home
from curvebench.suite.handout import Handout, hand_out
from curvebench.suite.methods import method_folder
from curvebench.suite.options import PaperBudget, Stage
from curvebench.suite.provenance import commit, digest, files_digest, source_digest
from curvebench.suite.record import RECORD, Data, Heading, Ranking, Stored, find_record
from curvebench.suite.settings import Settings

MECHANISM_ONLY = "mechanism only"
"""Marks a run that learned its objects from `synth`, whose three shapes say nothing about real scenes."""


class Course(NamedTuple):
    """Images and how to train on them. A standard budget is one course, and a paper's own recipe several."""

    name: str
    scenes: Sequence[Scene]
    recipe: Recipe


@dataclass(frozen=True)
class Plan:
    settings: Settings
    dataset: Dataset

    @cached_property
    def splits(self) -> dict[str, Split]:
        names = ["train", "test"] if self.settings.options.score == "test" else ["train"]
        return {name: self.dataset.split(name) for name in names}

    @cached_property
    def _held_out(self) -> tuple[list[Scene], list[Scene]]:
        scenes, options = self.dataset.split("train").scenes, self.settings.options
        return (list(scenes), []) if options.budget.name == "paper" and options.score == "test" else hold_out(scenes)

    @property
    def training(self) -> list[Scene]:
        return self._held_out[0]

    @property
    def heldout(self) -> list[Scene]:
        return self._held_out[1]

    @cached_property
    def scored(self) -> list[Scene]:
        return list(self.splits["test"].scenes) if "test" in self.splits else self.heldout

    @cached_property
    def handout(self) -> Handout:
        supervision = self.settings.paper.supervision(self.dataset.name)
        if supervision is None:
            return Handout({"source": self.training}, self.heldout, borrowed=self._recipe_datasets())
        lender, characters = supervision.lender, supervision.role == "characters"

        def borrow() -> tuple[str, Split, int | None]:
            if not isinstance(lender, str):
                unseen = without_copies(object_scenes(*lender), [*self.heldout, *self.scored])
                return lender[1].name, Split(unseen, "coco", "custom"), None
            dataset = Dataset(lender, data_root(), home())
            split = dataset.split("train")
            split = replace(split, scenes=dataset.with_characters(split.scenes)) if characters else split
            return lender, split, self.settings.long_side_of(lender)

        own = characters and lender == self.dataset.name
        training = self.dataset.with_characters(self.training) if own else self.training
        return hand_out(supervision, self.dataset.name, training, self.heldout, borrow)

    @property
    def _stages(self) -> dict[str, Stage]:
        options = self.settings.options
        stages = options.budget.stages if isinstance(options.budget, PaperBudget) else {}
        return {name: stage for name, stage in stages.items() if not (stage.pretraining and options.pretrain == "none")}

    def _recipe_datasets(self) -> dict[str, tuple[str, Split]]:
        opened, missing = {}, []
        for name in sorted({name for stage in self._stages.values() for name in stage.datasets} - {self.dataset.name}):
            try:
                opened[name] = (name, Dataset(name, data_root(), home()).split("train"))
            except UserError as error:
                missing.append(f"This recipe also trains on {name}. {error}")
        if missing:
            skippable = any(stage.pretraining for stage in self._stages.values())
            raise UserError("\n".join(missing + ["pretrain=none skips the pretraining."] * skippable))
        return opened

    @cached_property
    def courses(self) -> list[Course]:
        options, long_side = self.settings.options, self.viewing.long_side
        budget, rate = options.budget, options.paper.learning_rate
        if not isinstance(budget, PaperBudget):
            recipe = Recipe(budget.schedule, budget.augmentation, long_side, rate, options.seed)
            return [Course("train", self.training, recipe)]
        pools = {name: split.scenes for name, split in self.handout.borrowed.values()}
        courses = []
        for name, stage in self._stages.items():
            scenes = [scene for dataset in stage.datasets for scene in pools.get(dataset, self.training)]
            recipe = Recipe(stage.schedule(len(scenes)), stage.augmentation, long_side, rate * stage.rate, options.seed)
            courses.append(Course(name, scenes, recipe))
        return courses

    @cached_property
    def start(self) -> Stored | None:
        """The run that `init` names."""
        init = self.settings.options.init
        return None if init is None else find_record(init)

    @cached_property
    def hardware(self) -> Hardware:
        options = self.settings.options
        return detect_hardware(options.device, options.workers, options.devices)

    @cached_property
    def viewing(self) -> Viewing:
        options = self.settings.options
        long_side = options.budget.long_side or fitting_long_side(self.training)
        limits = options.budget.model_dump(include={"short_side", "height", "square"})
        return Viewing(long_side, self.dataset.rectangles, options.scales, **limits)

    @property
    def tuning_viewing(self) -> Viewing:
        """Held-out images from another dataset are shown at its size, and keep their outlines."""
        borrowed = self.handout.tuning and self.handout.tuning[0].long_side
        return replace(self.viewing, long_side=borrowed, rectangles=False) if borrowed else self.viewing

    @cached_property
    def heading(self) -> Heading:
        settings, options = self.settings, self.settings.options
        sources = {name: ("", split) for name, split in self.splits.items()} | dict(self.handout.borrowed)
        data = {
            name: Data(fingerprint=s.fingerprint, images=len(s.scenes), form=s.form, standing=s.standing, lender=lender)
            for name, (lender, s) in sources.items()
        }
        values = (getattr(settings.paper, switch.name) for switch in fields(settings.paper))
        files = [files_digest(value) for value in values if isinstance(value, Path)]
        start = [files_digest(self.start.weights)] if self.start else []
        source = source_digest(options.paper.name)
        identity = digest(settings.config, [split.fingerprint for split in data.values()], files + start, source)
        revision, modified = commit()
        supervision = settings.paper.supervision(self.dataset.name)
        mechanism = supervision is not None and (supervision.role, supervision.lender) == ("objects", "synth")
        return Heading(
            name=f"{options.paper.name}-{options.dataset.name}-{options.budget.name}-s{options.seed}-{identity[:8]}",
            id=identity,
            paper=options.paper.name,
            title=options.paper.title + f", {MECHANISM_ONLY}" * mechanism,
            variant=" ".join(change.removeprefix("paper.") for change in settings.changed("paper.", "scales")),
            dataset=options.dataset.name,
            budget=options.budget.name,
            seed=options.seed,
            split=options.score,
            ranking=self._ranking(data, start, supervision.role if supervision else ""),
            command=settings.command,
            config=settings.config,
            long_side=self.viewing.long_side,
            data=data,
            source={
                "commit": revision,
                "modified": modified or not method_folder(options.paper.name).is_relative_to(PACKAGES),
                "digest": source,
            },
            supervision=self.handout.used,
            started_from=self.start.record.name if self.start else None,
            rectangles=self.viewing.rectangles,
        )

    def _ranking(self, data: dict[str, Data], start: list[str], role: str) -> Ranking:
        options, protocol = self.settings.options, self.dataset.protocol
        copies = [(split.fingerprint, split.form) for split in data.values()]
        parts = [options.dataset.name, f"{options.budget.name} v{options.budget.version}"]
        besides = [self.handout.setting] if role else []
        besides += [f"the recipe of {options.paper.title}"] if options.budget.name == "paper" else []
        besides += ["without its pretraining"] if options.pretrain == "none" else []
        parts += besides + ([f"started from {self.start.record.name}"] if self.start else [])
        parts += self.settings.changed("dataset.", "budget.") + ([] if "test" in data else ["held-out images"])
        standings = {split.standing for split in data.values()}
        return Ranking(
            key=digest(copies, options.score, protocol, self.settings.config["budget"], *besides, *start)[:8],
            title=", ".join(parts),
            protocol=protocol,
            note=next((mark for standing, mark in COPY_MARKS.items() if standing in standings), ""),
            supervision=role if role != "source" else "adapted" if role in data else "few-polygons",
        )

    @property
    def folder(self) -> Path:
        return home() / "runs" / self.heading.name

    @property
    def finished(self) -> bool:
        return (self.folder / RECORD).exists()
