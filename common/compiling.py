"""Where `torch.compile` pays: in a long stage on a GPU, on the part of a network whose shapes never change."""

import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from torch import nn

from curvebench.common.backbone import Backbone
from curvebench.common.hardware import Hardware
from curvebench.common.recipe import Recipe

MIN_PIXELS = 3e10  # `full` trains on 8e10, and `quick` on 2e9


def worth_compiling(recipe: Recipe, hardware: Hardware) -> bool:
    """Triton needs a C compiler, and a GPU as recent as bfloat16 does."""
    able = hardware.device.type == "cuda" and hardware.bfloat16 and find_spec("triton") and shutil.which("gcc")
    return bool(able) and recipe.schedule.crops * recipe.augmentation.crop**2 >= MIN_PIXELS


def image_readers(module: nn.Module) -> Iterator[nn.Module]:
    """The outermost modules that hold a backbone and have a `forward`. They see whole crops, and never RoIs."""
    if type(module).forward is not nn.Module.forward and any(isinstance(m, Backbone) for m in module.modules()):
        yield module
    else:
        for child in module.children():
            yield from image_readers(child)


def compile_for_training(network: nn.Module) -> None:
    """In place, and without renaming weights. `Detector` bypasses it: each size of image would be compiled anew."""
    for module in image_readers(network):
        module.compile(dynamic=False)
