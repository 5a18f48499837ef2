"""Timing for the benchmarks. Run them on an idle machine, and quote ratios from one run."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("curvebench"))


def best_seconds(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's shortest time. The jobs take turns, so that a disturbance hits all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - started)
    return best


def process(arguments: Sequence[object]) -> Callable[[], object]:
    """A whole command, from process start to exit."""
    return lambda: subprocess.run(list(map(str, arguments)), check=True, stdout=subprocess.DEVNULL)
