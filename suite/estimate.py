"""How long a run will take from the start, from timing its network's forward and backward pass on this machine."""

import time

import torch

from curvebench.common.hardware import laid_out
from curvebench.common.loader import Batches, on_device
from curvebench.suite.plan import Course, Plan

CPU_TRIAL_PIXELS = 4 * 320**2
TRIAL_SECONDS = 3  # a pass this slow is not repeated
INFERENCE_SHARE = 0.4  # the cost of detecting on a pixel, relative to training on it


def expected_seconds(plan: Plan) -> float:
    per_pixel = _seconds_per_pixel(plan, plan.courses[-1])
    trained = sum(course.recipe.schedule.crops * course.recipe.augmentation.crop**2 for course in plan.courses)
    viewed = sum(height * width for _, (height, width) in (plan.viewing.fitted((3, 4), s) for s in plan.viewing.scales))
    images = len(plan.handout.tuning) + len(plan.scored) + len(plan.handout.data.get("target", ()))
    return per_pixel * (trained / plan.hardware.devices + INFERENCE_SHARE * viewed * images)


def _seconds_per_pixel(plan: Plan, course: Course) -> float:
    paper, recipe, hardware = plan.settings.paper, course.recipe, plan.hardware
    side = recipe.augmentation.crop
    size = hardware.part_size(recipe.schedule.batch, side)
    size = size if hardware.device.type == "cuda" else min(size, max(CPU_TRIAL_PIXELS // side**2, 1))
    batch = Batches(paper, course.scenes, recipe.augmentation, recipe.long_side, 0, size)[0]
    targets, layout = on_device(batch.targets, hardware.device), hardware.layout(side)
    network = laid_out(paper.network(), layout).to(hardware.device)
    images = torch.zeros(size, 3, side, side, device=hardware.device).contiguous(memory_format=layout)
    seconds: list[float] = []
    while len(seconds) < 3 and min(seconds[1:], default=0) < TRIAL_SECONDS:
        started = time.perf_counter()
        with hardware.autocast():
            loss = torch.stack(list(paper.losses(network, images, targets).values())).sum()
        loss.backward()
        loss.item()  # waits for the device
        seconds.append(time.perf_counter() - started)
    return min(seconds) / (size * side**2)
