"""Shapes, files and records that several test files need."""

import sys
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

BACKBONE = "test_resnet.r160_in1k"
TINY = [
    f"budget.architecture.backbone={BACKBONE}",
    "budget.architecture.width=16",
    "budget.architecture.frozen_stride=0",
    "budget.augmentation.crop=96",
    "budget.schedule.crops=8",
    "budget.schedule.batch=2",
    "budget.long_side=128",
    "tracking=false",
    "device=cpu",
    "workers=0",
]
COMMAND = str(Path(sys.executable).with_name("curvebench"))


def box(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def turned(polygon, angle):
    center, cos, sin = polygon.mean(axis=0), np.cos(angle), np.sin(angle)
    return (polygon - center) @ np.array([[cos, sin], [-sin, cos]]) + center


def arc(x, y, radius, height, sweep, points=7):
    """An arched word round the centre (x, y)."""
    angles = np.linspace(-sweep / 2, sweep / 2, points)
    outward = np.stack([np.sin(angles), -np.cos(angles)], axis=1)
    return np.concatenate([outward * (radius + height / 2), outward[::-1] * (radius - height / 2)]) + np.array([x, y])


def star(random, center=(50, 50), radius=30):
    """A random simple polygon, often concave."""
    count = random.integers(5, 12)
    angles = (np.arange(count) + random.uniform(0, 0.9, count)) * 2 * np.pi / count
    return np.stack([np.cos(angles), np.sin(angles)], 1) * random.uniform(0.4, 1, (count, 1)) * radius + center


def iou(one, other):
    one, other = shapely.Polygon(one), shapely.Polygon(other)
    return one.intersection(other).area / one.union(other).area


def write(folder, files):
    """Strings are written as UTF-8 without newline translation, and None as a grey image."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (160, 120), "grey").save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def records(home):
    from curvebench.suite.record import read_record

    return [read_record(path).record for path in sorted((home / "runs").glob("*/record.json"))]


def made_up_record(title, found, seed=0, variant="", key="k1", **changes):
    """A record for testing views. Image i has 10 words, of which `found[i]` were detected, with nothing false."""
    from curvebench.protocols import evaluate
    from curvebench.suite.record import Record

    words = [box(20 * k, 0, 20 * k + 10, 10) for k in range(10)]
    score = evaluate([words] * len(found), [words[:count] for count in found])
    paper = "".join(filter(str.isalnum, title)).lower()
    identity = f"{paper}{key}s{seed}v{len(variant)}"
    return Record.model_validate(
        {
            "name": f"{paper}-{identity}",
            "id": identity,
            "paper": paper,
            "title": title,
            "variant": variant,
            "dataset": "synth",
            "budget": "quick",
            "seed": seed,
            "split": "test",
            "ranking": {"key": key, "title": "synth, made up", "protocol": "iou", "note": "not the official copy"},
            "command": "none",
            "config": {"paper": {"name": paper, "variant": variant}, "seed": seed},
            "long_side": 384,
            "data": {},
            "source": {"commit": "abc", "modified": False, "digest": "d"},
            "finished": "2027-01-01T00:00:00+00:00",
            "packages": {},
            "hardware": {},
            "parameters": 11_500_000,
            "thresholds": {},
            "timings": {"training": 1, "scoring": 1},
            "figures": {},
            "stages": {},
            "scores": {"iou": score.summary()},
            "f_by_iou": {"0.50": score.f, "0.75": score.f},
            "slices": {"straight": (sum(found), 10 * len(found)), "curved": (0, 0)},
            "images": [str(k) for k in range(len(found))],
            "tallies": {"iou": score.tallies.T.tolist()},
        }
        | changes
    )


def store(home, *made):
    from curvebench.suite.record import write_record

    for record in made:
        write_record(record, home / "runs" / record.name / "record.json")
