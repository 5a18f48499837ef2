"""The whole `evaluate` command against importing NumPy and Shapely, on generated files as dense as ICDAR 2015's."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import COMMAND, best_seconds, process

from curvebench.suite.text import aligned

CORNERS = np.array([[0, 0], [80, 0], [80, 24], [0, 24]])
SETS = {"500 images": (500, 11, 0.5), "5,000 images": (5000, 11, 0.5), "5,000 words in one image": (1, 5000, 1.0)}


def write_set(folder: Path, images: int, words: int, found_share: float) -> None:
    random = np.random.default_rng(0)
    places = np.stack([np.arange(words) % 70 * 90, np.arange(words) // 70 * 30], axis=1)[:, None]
    for side in ("gt", "pred"):
        (folder / side).mkdir(parents=True)
    for image in range(images):
        true = (places + CORNERS + random.integers(0, 6, (words, 4, 2))).reshape(words, 8)
        found = (true + random.integers(-4, 5, true.shape))[random.random(words) < found_share]
        texts = np.where(random.random(words) < found_share, "word", "###")
        lines = (f"{','.join(map(str, row))},{text}\n" for row, text in zip(true, texts, strict=True))
        (folder / f"gt/gt_img_{image}.txt").write_text("".join(lines))
        (folder / f"pred/res_img_{image}.txt").write_text("".join(f"{','.join(map(str, row))}\n" for row in found))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {"import numpy, shapely": process([sys.executable, "-P", "-c", "import numpy, shapely"])}
        for number, (name, sizes) in enumerate(SETS.items()):
            write_set(folder := Path(scratch, str(number)), *sizes)
            jobs[name] = process([COMMAND, "evaluate", "--gt", folder / "gt", "--pred", folder / "pred"])
        jobs["--help"] = process([COMMAND, "--help"])
        seconds = best_seconds(jobs, rounds=7)
    base, small = seconds["import numpy, shapely"], seconds["500 images"]
    rows = [[name, f"{value:.3f}", f"{value / base:.1f}x", f"{value / small:.1f}x"] for name, value in seconds.items()]
    print(aligned([["job", "seconds", "of the import", "of 500 images"], *rows]))


if __name__ == "__main__":
    main()
