"""A whole DBNet training step, from JPEG files to updated weights.

All train the paper's network: ResNet-18, a neck of 256 channels, heads of 64, and maps at stride 1, on 640 px.
Each toolkit runs as it comes, in one process: the peers in float32, and ours in the precision that it picks.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
import torch
from doctr import transforms
from doctr.file_utils import CLASS_NAME
from doctr.io import read_img_as_tensor
from doctr.models.detection import DBNet
from doctr.utils import Sample
from mmengine.dataset import pseudo_collate
from torchvision.models import resnet18
from torchvision.models._utils import IntermediateLayerGetter

from curvebench.common.annotations import Scene
from curvebench.common.geometry import min_area_rectangle
from curvebench.common.hardware import detect_hardware, laid_out
from curvebench.common.loader import Batches, Feeder
from curvebench.common.pixels import Renderer
from curvebench.common.recipe import Recipe, make_optimizer
from curvebench.suite.options import Budget
from curvebench.suite.settings import read_settings
from peers import toolkits

BATCH, SIDE = 2, 640
Step = Callable[[], float]


def stepping(optimizer: torch.optim.Optimizer, loss_of: Callable[[int], torch.Tensor]) -> Step:
    numbers = count()

    def step() -> float:
        loss = loss_of(next(numbers))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def ours(scenes: Sequence[Scene], in_float32: bool = False) -> Step:
    architecture = ["backbone=resnet18.tv_in1k", "frozen_stride=0", "stride=1"]
    settings = read_settings(
        [
            "paper=dbnet",
            "paper.head_share=0.25",
            "budget=full",
            *(f"budget.architecture.{value}" for value in architecture),
        ]
    )
    paper, budget, hardware = settings.paper, settings.options.budget, detect_hardware("cpu")
    assert isinstance(budget, Budget)
    batches, layout = Batches(paper, scenes, budget.augmentation, 1152, 0, BATCH), hardware.layout(SIDE)
    network = laid_out(paper.network(), layout)
    feed = Feeder(Renderer(scenes, budget.augmentation, 1152, hardware.device), layout)

    def loss_of(number: int) -> torch.Tensor:
        with torch.autocast("cpu", enabled=False) if in_float32 else hardware.autocast():
            return torch.stack(list(paper.losses(network, *feed(batches[number])).values())).sum()

    return stepping(make_optimizer(network, Recipe(budget.schedule, budget.augmentation, 1152, 1e-3, 0)), loss_of)


def mmocr(scenes: Sequence[Scene]) -> Step:
    model, pipeline = toolkits.built(toolkits.config("dbnet").model), toolkits.pipeline("dbnet")

    def loss_of(number: int) -> torch.Tensor:
        crops = [pipeline(toolkits.annotation(scene)) for scene in scenes[BATCH * number :][:BATCH]]
        return model.parse_losses(model(**model.data_preprocessor(pseudo_collate(crops), True), mode="loss"))[0]

    return stepping(torch.optim.SGD(model.parameters(), 0.007, momentum=0.9), loss_of)


def doctr(scenes: Sequence[Scene]) -> Step:
    """Its package has no training pipeline, so it only resizes. It takes words as rectangles."""
    model = DBNet(IntermediateLayerGetter(resnet18(), {f"layer{k + 1}": str(k) for k in range(4)}))
    resize = transforms.Resize((SIDE, SIDE))

    def read(scene: Scene) -> tuple[torch.Tensor, dict[str, Any]]:
        image = read_img_as_tensor(scene.path)
        boxes = np.array([min_area_rectangle(word.polygon) for word in scene.words]) / image.shape[:0:-1]
        return resize(Sample(image=image)).image, {CLASS_NAME: boxes.clip(0, 1).astype(np.float32)}

    def loss_of(number: int) -> torch.Tensor:
        images, targets = zip(*map(read, scenes[BATCH * number :][:BATCH]), strict=True)
        return model(torch.stack(images), list(targets))["loss"]

    return stepping(torch.optim.Adam(model.parameters()), loss_of)
