"""Timing for the benchmarks. Run them on an idle machine, and quote ratios from one run."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

COMMAND = str(Path(sys.executable).with_name("curvebench"))


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    """At the peak."""


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--dataset", default="totaltext", help="only its training split is used")
    return parser


def best_seconds(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's shortest time. The jobs take turns, so that a disturbance hits all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - started)
    return best


def process_cost(arguments: Sequence[object], until: str | None = None, folder: Path | None = None) -> Cost:
    """A whole command, from its start to its exit, or to a line of output that holds `until`."""
    started = time.perf_counter()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, arguments)), cwd=folder, text=True, **streams) as process:  # type: ignore[call-overload]
        output = ""
        for line in process.stdout:
            output += line
            if until and until in line:
                process.terminate()
                break
        seconds = time.perf_counter() - started
        _, status, usage = os.wait4(process.pid, 0)
    if until not in output if until else status:
        raise RuntimeError(f"{arguments} failed:\n{output}")
    return Cost(seconds, usage.ru_maxrss / 1024)
