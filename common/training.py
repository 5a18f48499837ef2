"""The one training loop."""

import logging
import os
import signal
import sys
import time
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import lightning
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor, nn
from torch.multiprocessing.spawn import ProcessRaisedException
from torch.utils.data import DataLoader

from curvebench.common.annotations import Scene
from curvebench.common.checkpoints import load_tensors
from curvebench.common.compiling import compile_for_training, worth_compiling
from curvebench.common.errors import UserError
from curvebench.common.files import replacing
from curvebench.common.hardware import Hardware, keep_freed_memory, laid_out
from curvebench.common.loader import Batch, Batches, Feeder
from curvebench.common.paper import AnyPaper
from curvebench.common.pixels import Renderer
from curvebench.common.recipe import Recipe, make_optimizer
from curvebench.common.stopwatch import Stopwatch

LOG_EVERY = 20  # steps; losses are fetched from the device only this often
SAVE_EVERY, SAVE_SECONDS = 100, 30  # steps, and the least time between two saves: a GPU takes 100 in a moment
REVIEWS = 4


@dataclass
class History:
    """How far a stage has come. It is part of the checkpoint, so it covers resumed runs whole."""

    step: int = 0
    seconds: float = 0.0
    waiting_seconds: float = 0.0
    words_given_up: int = 0
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)


class Observer(Protocol):
    """With several devices, a pickled copy is called in the first one's process."""

    def advanced(self, step: int, values: dict[str, float]) -> None:
        """Called after every step, with the new points of the curves if there are any."""

    def review(self, network: nn.Module) -> dict[str, float]:
        """Score the network as it stands. Called `REVIEWS` times; must leave the network unchanged."""


class Stage(lightning.LightningModule):
    """One stage, from wherever its checkpoint stands.

    The samples, the learning rate and torch's seed are functions of the step. So the weights, the optimiser and the
    step are the whole state, and Lightning simply runs the steps that remain.
    """

    def __init__(
        self, batches: Batches, network: nn.Module, recipe: Recipe, hardware: Hardware, file: Path, observer: Observer
    ) -> None:
        super().__init__()
        self.batches, self.network, self.recipe, self.hardware = batches, network, recipe, hardware
        self.checkpoint, self.observer = file, observer
        self.parts = recipe.schedule.batch // (batches.size * hardware.devices)
        self.history = History()
        self.saved_optimizer = None
        self.unchecked: list[tuple[list[int], dict[str, Tensor]]] = []
        self.saved_at = time.perf_counter()
        self.resume()

    def resume(self) -> None:
        if self.checkpoint.exists():
            saved = load_tensors(self.checkpoint)
            self.network.load_state_dict(saved["weights"])
            self.history, self.saved_optimizer = History(**saved["history"]), saved["optimizer"]

    def train_dataloader(self) -> DataLoader[Batch]:
        """This device's share of the batches that remain."""
        per_step = self.parts * self.hardware.devices
        first, end = self.history.step * per_step + self.global_rank, self.recipe.schedule.steps * per_step
        self.remaining = range(first, end, self.hardware.devices)
        self.batches[first]  # compiles the encoder once, before the workers fork
        return DataLoader(
            self.batches,
            batch_size=None,
            sampler=self.remaining,
            num_workers=self.hardware.workers,
            # Under Python's default, each worker would import torch again and get its own copy of the labels.
            multiprocessing_context="fork" if self.hardware.workers and sys.platform == "linux" else None,
            collate_fn=_as_is,
            worker_init_fn=_leave_quietly,
            pin_memory=self.hardware.device.type == "cuda",
        )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self.optimizer = make_optimizer(self.network, self.recipe)
        if self.saved_optimizer:
            self.optimizer.load_state_dict(self.saved_optimizer)
        for weight, state in self.optimizer.state.items():  # a fused step assumes that these lie as their weight does
            state |= {name: torch.empty_like(weight).copy_(value) for name, value in state.items() if name != "step"}
        return self.optimizer

    def on_train_start(self) -> None:
        keep_freed_memory()
        if worth_compiling(self.recipe, self.hardware):
            compile_for_training(self.network)
        render = Renderer(self.batches.scenes, self.recipe.augmentation, self.recipe.long_side, self.device)
        self.feed = Feeder(render, self.hardware.layout(render.side))
        self.stopwatch = Stopwatch(self.device.type == "cuda")
        self.stopwatch.mark()

    def on_train_end(self) -> None:
        self.feed.render.cache.clear()  # Lightning's reference cycles would keep it through the next stages

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> tuple[Tensor, Batch]:
        images, targets = self.feed(batch)
        self.stopwatch.mark()
        return images, batch._replace(targets=targets)

    def training_step(self, rendered: tuple[Tensor, Batch], number: int) -> Tensor:
        images, batch = rendered
        torch.manual_seed(self.recipe.seed * 2**32 + self.remaining[number])
        losses = self.batches.paper.losses(self.network, images, batch.targets)
        self.unchecked.append(([crop.scene for crop in batch.crops], {k: v.detach() for k, v in losses.items()}))
        self.history.words_given_up += batch.given_up
        return torch.stack(list(losses.values())).sum()

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        nn.utils.clip_grad_norm_(self.network.parameters(), self.recipe.schedule.clip_norm, foreach=True)
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * self.recipe.schedule.rate_factor(self.history.step)

    def on_train_batch_end(self, outputs: Any, batch: Any, number: int) -> None:
        self.stopwatch.mark()
        if (number + 1) % self.parts == 0:
            self._end_step()
        self.stopwatch.mark()

    def _end_step(self) -> None:
        self.history.step += 1
        step, steps = self.history.step, self.recipe.schedule.steps
        review = step * REVIEWS // steps > (step - 1) * REVIEWS // steps
        save = review or (step % SAVE_EVERY == 0 and time.perf_counter() - self.saved_at >= SAVE_SECONDS)
        values = {}
        if save or step % LOG_EVERY == 0:
            values = self._mean_losses()
            seconds, waiting = self.stopwatch.read()
            self.history.seconds += seconds
            self.history.waiting_seconds += waiting
        if self.global_rank:
            return
        if review:
            values |= self.observer.review(self.network)
        for name, value in values.items():
            self.history.curves.setdefault(name, []).append((step, round(value, 5)))
        if save:
            self._save(finished=step == steps)
        self.observer.advanced(step, values)

    def _mean_losses(self) -> dict[str, float]:
        scenes, terms = zip(*self.unchecked, strict=True)
        self.unchecked = []
        table = torch.stack([torch.stack(list(losses.values())) for losses in terms]).cpu()
        for row, column in (~table.isfinite()).nonzero()[:1].tolist():
            names = ", ".join(self.batches.scenes[number].name for number in scenes[row])
            raise self._diverged(f"The loss term '{list(terms[0])[column]}' became {table[row, column]} on {names}")
        means = dict(zip(terms[0], table.mean(dim=0).tolist(), strict=True))
        return {"loss": sum(means.values())} | {f"loss_{name}": mean for name, mean in means.items()}

    def _diverged(self, cause: str) -> UserError:
        kept = f"The last good checkpoint is {self.checkpoint}" if self.checkpoint.exists() else "Nothing was saved"
        return UserError(f"{cause}, by step {self.history.step}. {kept}. Try a lower paper.learning_rate.")

    def _save(self, finished: bool) -> None:
        weights = self.network.state_dict()
        if not all(tensor.sum().isfinite() for tensor in weights.values()):
            raise self._diverged("The weights stopped being finite")
        optimizer = None if finished else self.optimizer.state_dict()
        with replacing(self.checkpoint) as scratch:
            torch.save({"weights": weights, "optimizer": optimizer, "history": asdict(self.history)}, scratch)
        self.saved_at = time.perf_counter()


def _as_is(batch: Any) -> Any:
    return batch


def _leave_quietly(worker: int) -> None:
    """A scheduler's SIGTERM reaches the workers too. If it killed one, torch would raise at any point of the exit."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))


def fit(
    paper: AnyPaper,
    network: nn.Module,
    scenes: Sequence[Scene],
    recipe: Recipe,
    hardware: Hardware,
    checkpoint: Path,
    observer: Observer,
) -> History:
    """Train `network` in place, resuming from `checkpoint` if it exists. A finished checkpoint is only loaded."""
    size = hardware.part_size(recipe.schedule.batch, recipe.augmentation.crop)
    batches = Batches(paper, scenes, recipe.augmentation, recipe.long_side, recipe.seed, size)
    laid_out(network, hardware.layout(recipe.augmentation.crop))
    stage = Stage(batches, network.train(), recipe, hardware, checkpoint, observer)
    if stage.history.step < recipe.schedule.steps:
        _run(stage, hardware)
        stage.resume()  # with several devices, the training happened in other processes
    laid_out(network).to(hardware.device)
    return stage.history


def _run(stage: Stage, hardware: Hardware) -> None:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # its advice on workers and frozen layers
        trainer = lightning.Trainer(
            accelerator=hardware.device.type,
            devices=hardware.devices,
            # Plain `ddp` would run the whole command again on every device.
            strategy="ddp_spawn_find_unused_parameters_true" if hardware.devices > 1 else "auto",
            use_distributed_sampler=False,
            precision="bf16-mixed" if hardware.bfloat16 else "32-true",
            max_epochs=1,
            accumulate_grad_batches=stage.parts,
            barebones=True,
            plugins=[LightningEnvironment()],
        )
        try:
            trainer.fit(stage)
        except SystemExit as error:  # Lightning answers SIGTERM by exiting with status 0
            raise KeyboardInterrupt from error
        except ProcessRaisedException as error:
            _, ours, message = str(error).rpartition(f"{UserError.__name__}: ")
            raise UserError(message.strip()) if ours else error from None
        except RuntimeError as error:  # the loader may notice first that its workers have left
            if trainer.received_sigterm:
                raise KeyboardInterrupt from error
            raise
