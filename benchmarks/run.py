"""One whole run's wall time and peak memory, workers included: `python benchmarks/run.py paper=psenet ...`.

Memory is the proportional set size of the process and its children, sampled on Linux.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

from timing import COMMAND

SAMPLE_SECONDS = 5


def kibibytes(pid: int) -> int:
    family = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
    try:
        own = re.findall(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
    except OSError:  # it has just ended
        return 0
    return sum(map(int, own)) + sum(kibibytes(int(child)) for child in family)


def main() -> int:
    started, peak = time.perf_counter(), 0
    with subprocess.Popen([COMMAND, "reproduce", *sys.argv[1:]]) as run:
        while run.poll() is None:
            peak = max(peak, kibibytes(run.pid))
            time.sleep(SAMPLE_SECONDS)
    print(f"Wall time {(time.perf_counter() - started) / 60:.1f} min, peak memory {peak / 2**20:.2f} GiB")
    return run.returncode


if __name__ == "__main__":
    sys.exit(main())
