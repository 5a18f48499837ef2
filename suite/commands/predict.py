"""`curvebench predict`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path

from tqdm import tqdm

from curvebench.common.annotations import Scene
from curvebench.common.errors import UserError
from curvebench.common.files import replacing
from curvebench.datasets.formats.files import IMAGE_SUFFIXES, list_folder
from curvebench.datasets.formats.lines import format_detections
from curvebench.datasets.splits import with_distinct_names
from curvebench.suite.drawing import overlay, save_picture

SUFFIXES = (
    *IMAGE_SUFFIXES,
    ".avif",
    ".heic",
    ".heif",
)  # a phone's formats are read, or reported, but never passed over
OVERLAY_SIDE = 1280
MARKER = ".curvebench-predictions"
"""Marks a folder that `predict` made, and may therefore write over."""


def main(arguments: Namespace) -> None:
    out: Path = arguments.out
    if out.exists() and not (out / MARKER).exists() and any(out.iterdir()):
        raise UserError(f"{out} holds other files, which could be overwritten. Give --out a new or an empty folder.")
    scenes, failed = _scenes(arguments.paths)
    from curvebench.suite.model import load  # a mistyped path should not wait for torch

    model, words, done = load(arguments.run, arguments.device, arguments.long_side), 0, 0
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()
    for scene in tqdm(scenes, "Predicting", disable=None, unit="image"):
        try:
            found = model.predict(scene.path)
        except UserError as error:
            tqdm.write(f"skipped {error}", sys.stderr)
            failed += 1
            continue
        with replacing(out / f"{scene.name}.txt") as scratch:
            scratch.write_text(format_detections(found), encoding="utf-8")
        if arguments.overlays:
            save_picture(overlay(scene, found, OVERLAY_SIDE), out / "overlays" / f"{scene.name}.jpg")
        words, done = words + len(found), done + 1
    print(f"Images: {done}. Words found: {words}. They are in {out}, as x1,y1,...,score, one file for each image.")
    if failed:
        raise UserError(f"{failed} of the inputs could not be read; they are named above.")


def _scenes(paths: Sequence[Path]) -> tuple[list[Scene], int]:
    """The images, each once and under a name of its own, and the number of paths that held none."""
    files: dict[Path, None] = {}
    empty = []
    for path in paths:
        found = [path / name for name in list_folder(path, SUFFIXES)] if path.is_dir() else [path] * path.exists()
        ours = [file for file in found if path.is_dir() and (file.parent.parent / MARKER).exists()]
        files |= dict.fromkeys(file.parent.resolve() / file.name for file in sorted(set(found) - set(ours)))
        empty += [] if found else [f"{path} {'holds no images' if path.exists() else 'does not exist'}."]
    if not files:
        raise UserError(" ".join(empty) or "There are only overlays here.")
    for message in empty:
        print(f"skipped {message}", file=sys.stderr)
    root = Path(commonpath([file.parent for file in files]))
    return with_distinct_names([Scene("", file, (), as_viewed=True) for file in files], root), len(empty)
