"""Reading a named dataset from the data root, and fetching what is missing."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from curvebench.common.errors import UserError
from curvebench.datasets.catalog import CATALOG, Part, SplitSource
from curvebench.datasets.download import install, read_receipt
from curvebench.datasets.formats.files import list_folder
from curvebench.datasets.formats.read import LABEL_SUFFIXES, Labelled, read_labels
from curvebench.datasets.splits import Split, Standing, pair_with_images


def locate(part: Part, folder: Path) -> Path:
    def present() -> Path | None:
        return next((folder / place for place in part.places if (folder / place).exists()), None)

    if present() is None:
        install(part.archive, folder, next(place for place in part.places if place.startswith(part.archive.into)))
    if (path := present()) is None:
        raise UserError(f"{folder / part.archive.file} does not hold {part.places[0]}. Put those files there by hand.")
    return path


def _source(name: str, split: str) -> SplitSource:
    if split not in CATALOG[name].splits:
        raise UserError(f"{name} has no {split} split. Train on it with score=heldout.")
    return CATALOG[name].splits[split]


def named_labels(name: str, split: str, root: Path) -> Labelled:
    source = _source(name, split)
    entries, form = read_labels(locate(source.labels, root / name), CATALOG[name].layout, CATALOG[name].protocol)
    return Labelled([entry for entry in entries if entry.subset == source.subset], form)


def named_split(name: str, split: str, root: Path) -> Split:
    source, folder = _source(name, split), root / name
    images = locate(source.images, folder)
    entries, form = named_labels(name, split, root)
    scenes = sorted(pair_with_images(entries, images), key=lambda scene: scene.name)
    return Split(scenes, form, standing_of(name, split, root, len(scenes), [scene.path for scene in scenes]))


def standing_of(name: str, split: str, root: Path, count: int, images: Sequence[Path] = ()) -> Standing:
    """`official` if every file came from an archive with the official checksum, and is unchanged."""
    source, folder = _source(name, split), root / name
    if count < source.size:
        return "incomplete"
    receipt, labels = read_receipt(folder), locate(source.labels, folder)
    files = [labels / file for file in list_folder(labels, LABEL_SUFFIXES)] if labels.is_dir() else [labels]
    intact = all(
        receipt.get(path.relative_to(folder).as_posix()) == [path.stat().st_size, zlib.crc32(path.read_bytes())]
        for path in [*files, *images]
    )
    return "official" if intact else "unverified"
