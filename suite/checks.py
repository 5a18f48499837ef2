"""The suite that every method passes, ours in the tests and a user's in `curvebench check`.

A check's docstring is its rule. It raises `Broken` with what it saw, in terms of the interface.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from curvebench.common.annotations import Detection, Polygon, Scene, Word
from curvebench.common.crops import labels_under
from curvebench.common.geometry import bounds, corners
from curvebench.common.inference import Viewing, round_trip
from curvebench.common.loader import collate
from curvebench.common.paper import AnyPaper
from curvebench.common.raster import paint
from curvebench.datasets.synth import synth_split
from curvebench.protocols import Evaluator
from curvebench.suite.folders import home

SMALL = [
    "budget=quick",
    "budget.architecture.backbone=test_resnet.r160_in1k",
    "budget.architecture.width=32",
    "budget.architecture.frozen_stride=0",
]
"""A tiny backbone, which stays untrained, so that nothing is downloaded."""
SIZE = (128, 128)
MAX_DETECTIONS = 3000
OVERFITTING_STEPS = 400


def _arch(x: float, y: float, radius: float, height: float, sweep: float, points: int) -> Polygon:
    outward = np.exp(1j * (np.linspace(-sweep / 2, sweep / 2, points) - np.pi / 2))
    border = complex(x, y) + np.concatenate([outward * (radius + height / 2), outward[::-1] * (radius - height / 2)])
    return np.stack([border.real, border.imag], axis=1)


WORDS = [
    Word(np.array([[12.0, 14], [84, 14], [84, 38], [12, 38]]), "ABC"),
    Word(np.array([[47.1, 69.5], [113.7, 83], [108.9, 106.5], [42.3, 93]]), "C7A"),
]
ODD: dict[str, Any] = {
    "a triangle": [[20, 20], [100, 20], [60, 70]],
    "a point": [[50, 50]],
    "a segment": [[10, 10], [90, 90]],
    "collinear vertices": [[10, 10], [50, 50], [90, 90], [30, 30]],
    "repeated vertices": [[20, 20], [20, 20], [100, 20], [100, 50], [100, 50], [20, 50]],
    "five vertices": [[20, 20], [60, 20], [100, 20], [100, 50], [20, 50]],
    "a bow tie": [[10, 10], [110, 50], [110, 10], [10, 80]],
    "a dart": [[10, 10], [110, 60], [10, 110], [80, 60]],
    "a speck": [[50.2, 50.2], [53.4, 50.2], [53.4, 53.4], [50.2, 53.4]],
    "a word far larger than the crop": [[-9000, -4000], [9000, -4000], [9000, 4000], [-9000, 4000]],
    "a ring of 800 vertices": _arch(64, 64, 40, 16, 6.1, 400),
}


class Broken(Exception):
    """A method breaks a rule of the interface."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


@dataclass(frozen=True)
class Trial:
    """Calls a paper's methods, and checks the form of whatever they return."""

    paper: AnyPaper

    def encode(self, words: Sequence[Word]) -> tuple[Any, int]:
        made: Any = self.paper.encode(labels_under(Scene("", Path(), tuple(words)), np.eye(2, 3), SIZE))
        pair = isinstance(made, tuple) and len(made) == 2 and isinstance(made[1], int)
        require(pair and hasattr(made[0], "_fields"), "`encode` must return a named tuple, and a count of words.")
        for name, field in made[0]._asdict().items():
            require(isinstance(field, Tensor | np.ndarray), f"The target '{name}' must be a tensor or a NumPy array.")
            require(np.isfinite(np.asarray(field)).all(), f"`encode` gave NaN or infinity in the target '{name}'.")
        return made

    def network(self) -> nn.Module:
        torch.manual_seed(0)
        network = self.paper.network()
        require(isinstance(network, nn.Module), "`network` must return a torch.nn.Module.")
        return network

    def losses(self, network: nn.Module, images: Tensor, targets: Sequence[Any]) -> dict[str, Tensor]:
        losses = self.paper.losses(network, images, collate(targets))
        require(isinstance(losses, dict) and losses, "`losses` must return a dictionary of named terms.")
        for name, loss in losses.items():
            require(isinstance(loss, Tensor) and loss.ndim == 0, f"The loss '{name}' must be a scalar tensor.")
            require(loss.dtype == torch.float32, f"The loss '{name}' is {loss.dtype}. Call .float() on the outputs.")
            require(loss.isfinite(), f"The loss '{name}' is {loss.item()}. Does it divide by a sum that can be 0?")
        return losses

    def decode(self, outputs: Any, threshold: float) -> list[Detection]:
        found = self.paper.decode(outputs, threshold)
        listed = isinstance(found, list) and all(isinstance(word, Detection) for word in found)
        require(listed, "`decode` must return a list of `Detection`.")
        for word in found:
            require(np.shape(word.polygon)[1:] == (2,), "`decode` must give each polygon as a (vertices, 2) array.")
            require(np.isfinite(word.polygon).all(), "`decode` gave a polygon with NaN or infinity in it.")
            require(0 <= (-1 if word.score is None else word.score) <= 1, "`decode` must give scores from 0 to 1.")
        return found

    def round_trip(self, words: Sequence[Word]) -> list[Detection]:
        return self.decode(self.paper.ideal(self.encode(words)[0]), self.paper.thresholds[2])

    @torch.no_grad()
    def detect(self, network: nn.Module, image: Tensor, threshold: float) -> list[Detection]:
        outputs = self.paper.infer(network, image)
        return self.paper.read(network, outputs, self.decode(outputs, threshold))


def picture(words: Sequence[Word]) -> Tensor:
    image = np.random.default_rng(0).normal(0, 0.3, (3, *SIZE)).astype(np.float32)
    for channel, word in enumerate(words):
        paint(image[channel], word.polygon, 2.0)
    return torch.from_numpy(image)[None]


def targets_decode_to_the_words(trial: Trial) -> None:
    """Decoding its own targets gives back the words."""
    found = trial.round_trip(WORDS)
    score = Evaluator([WORDS], [found]).score("tiou")
    require(
        len(score.matches) == len(found) == 2 and score.recall > 0.55,  # DBNet's growing does not undo its shrinking
        f"`decode(ideal(targets))` gave {len(found)} regions for 2 words, and matched {len(score.matches)} with a "
        f"tightness of {score.recall:.2f}. `decode` must undo `encode`, and return the input's pixels, not cells.",
    )


def ceiling_is_high(trial: Trial) -> None:
    """Its targets can express generated scenes."""
    scenes = synth_split("train", home() / "cache", 24).scenes
    found = [round_trip(trial.paper, scene, Viewing(768)) for scene in scenes]
    outlines = [word.polygon for image in found for word in image]
    upright = all(len(outline) == 4 and np.allclose(outline, corners(bounds(outline))) for outline in outlines)
    least = 0.5 if upright else 0.85 if all(len(outline) == 4 for outline in outlines) else 0.95
    f = Evaluator([scene.words for scene in scenes], found).score("iou").f
    require(f > least, f"`decode(ideal(targets))` scores F {f:.2f}, under {least}. Do small or close words survive?")


def vertex_order_changes_nothing(trial: Trial) -> None:
    """A polygon's winding and first vertex change nothing."""
    for polygon in (WORDS[1].polygon, _arch(64, 120, 70, 22, 1.2, 7)):
        expected = [Word(word.polygon) for word in trial.round_trip([Word(polygon)])]
        for shift, step in ((1, 1), (2, -1), (3, -1)):
            found = trial.round_trip([Word(np.roll(polygon[::step], shift, axis=0))])
            same = len(found) == 1 and Evaluator([expected], [found]).at_iou(0.95).f == 1
            require(same, "One word, with its vertices renumbered, did not decode to the same one region.")


def odd_polygons_are_learned_or_given_up(trial: Trial) -> None:
    """Odd polygons are learned, or given up and counted."""
    network = trial.network()
    for name, vertices in ODD.items():
        words = [Word(np.array(vertices, float), "A")]
        try:
            targets, given_up = trial.encode(words)
            require(given_up in (0, 1), f"`encode` says that it gave up {given_up} words of one.")
            trial.losses(network, picture([]), [targets])
            trial.round_trip(words)
        except Broken as error:
            raise Broken(f"{error} The word was {name}.") from error


def no_text_is_a_negative(trial: Trial) -> None:
    """An image without text is a negative example."""
    require(not trial.round_trip([]), "`decode` found regions in the targets of an image without words.")
    network = trial.network()
    total = torch.stack(list(trial.losses(network, picture([]), [trial.encode([])[0]]).values())).sum()
    require(total > 0, "`losses` is 0 on an image without words, so the network never learns what is not text there.")
    total.backward()
    broken = [name for name, p in network.named_parameters() if p.grad is not None and not p.grad.isfinite().all()]
    require(not broken, f"On an image without words, the gradient of {broken[:1]} is not finite.")


def ignored_regions_teach_nothing(trial: Trial) -> None:
    """Ignored regions are neither text nor background."""
    found = trial.round_trip([replace(word, ignored=True) for word in WORDS])
    require(not found, "`encode` made targets of words that are marked as ignored.")
    everything, _ = trial.encode([Word(corners(np.array([-1.0, -1, 129, 129])), ignored=True)])
    losses = trial.losses(trial.network(), picture(WORDS), [everything])
    taught = ", ".join(f"'{name}'" for name, loss in losses.items() if loss != 0)
    require(not taught, f"With the whole image ignored, the loss {taught} is not 0. Mask it with `Canvas.valid`.")


def gradients_reach_every_layer(trial: Trial) -> None:
    """In mixed precision, the losses are float32 and train every layer."""
    batch = [WORDS, [], [Word(corners(np.array([14.0, 2, 114, 126])), "I")]]  # a large, tall word too
    network, targets = trial.network(), [trial.encode(words)[0] for words in batch]
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.ones_(module.weight)  # timm starts each residual branch at zero
    with torch.autocast("cpu", torch.bfloat16):
        losses = trial.losses(network, torch.cat([picture(words) for words in batch]), targets)
    torch.stack(list(losses.values())).sum().backward()
    for name, parameter in network.named_parameters():
        grad = parameter.grad
        require(not parameter.requires_grad or (grad is not None and grad.any()), f"No loss reaches the layer {name}.")
        if grad is not None and name.endswith("predict.weight"):
            require(grad.flatten(1).any(dim=1).all(), f"Some outputs of {name} are in no loss.")


def overfits_one_image(trial: Trial) -> None:
    """Trained on one image, it finds that image's words."""
    network, image, targets = trial.network(), picture(WORDS), [trial.encode(WORDS)[0]]
    optimizer = torch.optim.Adam(network.parameters(), 5e-3, fused=True)
    for step in range(1, OVERFITTING_STEPS + 1):
        optimizer.zero_grad()
        torch.stack(list(trial.losses(network, image, targets).values())).sum().backward()
        optimizer.step()
        if step % 25 == 0:  # still in training mode: one image's statistics differ from their running estimates
            found = [
                word for word in trial.detect(network, image, trial.paper.thresholds[2]) if (word.score or 0) > 0.3
            ]
            f = Evaluator([WORDS], [found]).score("e2e" if any(word.text is not None for word in found) else "iou").f
            if f == 1:
                return
    raise Broken(f"After {step} steps F is {f:.2f}. Does `infer` give the same quantities and units as `ideal`?")


def noise_is_decoded_within_bounds(trial: Trial) -> None:
    """Decoding an untrained network's noise gives a bounded number of regions."""
    for deviation in (0.3, 3):
        network = trial.network()
        for name, parameter in network.named_parameters():
            if "predict" in name:
                nn.init.normal_(parameter, 0, deviation)
        count = len(trial.detect(network, torch.randn(1, 3, 512, 512), trial.paper.thresholds[0]))
        require(count <= MAX_DETECTIONS, f"`decode` gave {count} regions. Keep the best {MAX_DETECTIONS} at most.")


CHECKS: tuple[Callable[[Trial], None], ...] = (
    targets_decode_to_the_words,
    ceiling_is_high,
    vertex_order_changes_nothing,
    odd_polygons_are_learned_or_given_up,
    no_text_is_a_negative,
    ignored_regions_teach_nothing,
    gradients_reach_every_layer,
    overfits_one_image,
    noise_is_decoded_within_bounds,
)
