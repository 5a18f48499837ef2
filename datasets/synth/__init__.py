"""`synth`: seeded scenes with words, characters and objects, generated on first use."""

import hashlib
import json
from pathlib import Path

import numpy as np

from curvebench.common.annotations import Scene, Thing, Word
from curvebench.common.files import replacing
from curvebench.datasets.splits import Split

COUNTS = {"train": 1000, "test": 200}


def synth_split(split: str, cache: Path, count: int | None = None, seed: int = 0) -> Split:
    """Scene i depends only on the seed, the split and i. The cache is keyed by the generator's source."""
    count = count or COUNTS[split]
    source = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
    folder = cache / f"synth-{source.hexdigest()[:8]}-{seed}-{split}-{count}"
    if not (folder / "labels.json").exists():
        _generate(folder, [seed, list(COUNTS).index(split)], count)
    scenes = []
    for name, (words, things) in json.loads((folder / "labels.json").read_text()).items():
        scenes.append(
            Scene(
                name,
                folder / f"{name}.jpg",
                tuple(
                    Word(np.array(outline), text, ignored, np.array(boxes)) for outline, text, ignored, boxes in words
                ),
                tuple(Thing(np.array(outline), category) for outline, category in things),
            )
        )
    return Split(scenes, "synth", "generated")


def _generate(folder: Path, seed: list[int], count: int) -> None:
    from PIL import Image  # a cached copy is read without the drawing libraries
    from tqdm import trange

    from curvebench.datasets.synth.scenes import draw_scene

    labels = {}
    for index in trange(count, desc="Generating synth", leave=False, disable=None):
        image, words, things = draw_scene(np.random.default_rng([*seed, index]))
        with replacing(folder / f"synth_{index:05}.jpg") as scratch:
            Image.fromarray(image).save(scratch, quality=90)
        labels[f"synth_{index:05}"] = (
            [
                (w.polygon.round(2).tolist(), w.text, w.ignored, np.asarray(w.characters).round(2).tolist())
                for w in words
            ],
            [(thing.polygon.round(2).tolist(), thing.category) for thing in things],
        )
    with replacing(folder / "labels.json") as scratch:
        scratch.write_text(json.dumps(labels))
