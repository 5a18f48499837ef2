"""Everything about a run that is known before it trains: its data, its identity, its ranking and its cost."""

import time
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import torch

from curvebench.common.annotations import Scene
from curvebench.common.hardware import Hardware, channels_last, detect_hardware
from curvebench.common.inference import Viewing
from curvebench.common.loader import Batches
from curvebench.common.recipe import Recipe
from curvebench.datasets.custom import fitting_long_side
from curvebench.datasets.opening import Dataset
from curvebench.datasets.splits import COPY_MARKS, Split, hold_out
from curvebench.suite.folders import home
from curvebench.suite.provenance import commit, digest, source_digest
from curvebench.suite.record import RECORD, Data, Heading, Ranking
from curvebench.suite.settings import Settings

CPU_TRIAL_CROPS = 4
INFERENCE_SHARE = 0.4  # the cost of detecting on a pixel, relative to training on it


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
        return hold_out(self.dataset.split("train").scenes)

    @property
    def training(self) -> list[Scene]:
        return self._held_out[0]

    @property
    def heldout(self) -> list[Scene]:
        return self._held_out[1]

    @property
    def scored(self) -> list[Scene]:
        return list(self.splits["test"].scenes) if "test" in self.splits else self.heldout

    @cached_property
    def hardware(self) -> Hardware:
        options = self.settings.options
        return detect_hardware(options.device, options.workers, options.devices)

    @cached_property
    def viewing(self) -> Viewing:
        options = self.settings.options
        long_side = options.budget.long_side or fitting_long_side(self.training)
        return Viewing(long_side, self.dataset.rectangles, options.scales)

    @property
    def recipe(self) -> Recipe:
        options = self.settings.options
        schedule, augmentation = options.budget.schedule, options.budget.augmentation
        return Recipe(schedule, augmentation, self.viewing.long_side, options.paper.learning_rate, options.seed)

    @cached_property
    def heading(self) -> Heading:
        settings, options = self.settings, self.settings.options
        data = {
            name: Data(
                fingerprint=split.fingerprint, images=len(split.scenes), form=split.form, standing=split.standing
            )
            for name, split in self.splits.items()
        }
        values = (getattr(settings.paper, switch.name) for switch in fields(settings.paper))
        files = [value.read_bytes().hex() for value in values if isinstance(value, Path)]
        source = source_digest(options.paper.name)
        identity = digest(settings.config, [split.fingerprint for split in data.values()], files, source)
        revision, modified = commit()
        return Heading(
            name=f"{options.paper.name}-{options.dataset.name}-{options.budget.name}-s{options.seed}-{identity[:8]}",
            id=identity,
            paper=options.paper.name,
            title=options.paper.title,
            variant=" ".join(change.removeprefix("paper.") for change in settings.changed("paper.", "scales")),
            dataset=options.dataset.name,
            budget=options.budget.name,
            seed=options.seed,
            split=options.score,
            ranking=self._ranking(data),
            command=settings.command,
            config=settings.config,
            long_side=self.viewing.long_side,
            data=data,
            source={"commit": revision, "modified": modified, "digest": source},
        )

    def _ranking(self, data: dict[str, Data]) -> Ranking:
        options, protocol = self.settings.options, self.dataset.protocol
        copies = [(split.fingerprint, split.form) for split in data.values()]
        parts = [options.dataset.name, f"{options.budget.name} v{options.budget.version}"]
        parts += self.settings.changed("dataset.", "budget.") + ([] if "test" in data else ["held-out images"])
        standings = {split.standing for split in data.values()}
        return Ranking(
            key=digest(copies, options.score, protocol, self.settings.config["budget"])[:8],
            title=", ".join(parts),
            protocol=protocol,
            note=next((mark for standing, mark in COPY_MARKS.items() if standing in standings), ""),
        )

    @property
    def folder(self) -> Path:
        return home() / "runs" / self.heading.name

    @property
    def finished(self) -> bool:
        return (self.folder / RECORD).exists()

    def expected_seconds(self) -> float:
        """For a run from the start, from timing the network's forward and backward pass on this machine."""
        paper, recipe, hardware = self.settings.paper, self.recipe, self.hardware
        side = recipe.augmentation.crop
        size = hardware.part_size(recipe.schedule.batch, side)
        size = size if hardware.device.type == "cuda" else min(size, CPU_TRIAL_CROPS)
        targets = Batches(paper, self.training, recipe.augmentation, recipe.long_side, 0, size)[0].targets
        targets = type(targets)(*(t.to(hardware.device) if isinstance(t, torch.Tensor) else t for t in targets))
        network = channels_last(paper.network()).to(hardware.device)
        images = torch.zeros(size, side, side, 3, device=hardware.device).permute(0, 3, 1, 2)
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            with hardware.autocast():
                loss = torch.stack(list(paper.losses(network, images, targets).values())).sum()
            loss.backward()
            loss.item()  # waits for the device
            seconds.append(time.perf_counter() - started)
        area = sum((scale * self.viewing.long_side / side) ** 2 for scale in self.viewing.scales)
        scoring = INFERENCE_SHARE * area * (len(self.heldout) + len(self.scored))
        return min(seconds) / size * (recipe.schedule.crops / hardware.devices + scoring)
