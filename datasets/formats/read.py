"""Reading a folder, a zip or a file of labels or predictions, whatever its form."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from curvebench.common.annotations import Detection
from curvebench.common.errors import UserError
from curvebench.datasets.formats import totaltext
from curvebench.datasets.formats.files import Entry, File, by_key, image_key, read_files
from curvebench.datasets.formats.layout import Layout
from curvebench.datasets.formats.lines import read_detection_files, read_td500, read_word_files

LABEL_SUFFIXES = (".txt", ".gt", ".mat", ".xml", ".json")
PROSE = re.compile(r"(.*/)?(readme[^/\d]*|licen[cs]e|copying|notes?|classes|method)\.txt", re.IGNORECASE)


class Labelled(NamedTuple):
    entries: list[Entry]
    form: str
    """Which forms the files had. It tells a dataset's label releases apart."""


class Predictions(NamedTuple):
    detections: list[tuple[Detection, ...]]
    """In the order of the image names that were given."""
    missing: int
    """Images without a file, which have no detections."""


def read_labels(path: Path, layout: Layout | None = None, protocol: str | None = None) -> Labelled:
    """`layout` and `protocol` apply to ICDAR-style text, as in `infer_layout`."""
    labelled = parse_labels(read_files(path, LABEL_SUFFIXES), layout, protocol)
    if not labelled.entries:
        raise UserError(f"{path} holds no labels in a form that curvebench reads. docs/datasets.md lists the forms.")
    return labelled


def parse_labels(files: Iterable[File], layout: Layout | None = None, protocol: str | None = None) -> Labelled:
    entries: list[Entry] = []
    forms, plain = set(), []
    for file in files:
        suffix = file.name.rpartition(".")[2].lower()
        if suffix == "mat":
            from curvebench.datasets.formats.matlab import read_matlab  # SciPy takes longer to import than most scoring

            found, form = read_matlab(file)
        elif suffix == "xml":
            from curvebench.datasets.formats.markup import read_xml

            found, form = read_xml(file)
        elif suffix == "json":
            from curvebench.datasets.formats.structured import read_json

            found, form = read_json(file)
        elif suffix == "gt":
            found, form = [Entry(file.name, read_td500(file))], "td500"
        elif totaltext.is_text_form(file):
            found, form = [Entry(file.name, totaltext.read_text_form(file))], "totaltext-text"
        elif is_paddleocr(file):
            from curvebench.datasets.formats.structured import read_paddleocr

            found, form = read_paddleocr(file), "paddleocr"
        else:
            plain += [] if PROSE.fullmatch(file.name) else [file]
            continue
        entries += found
        forms |= {form} if found else set()
    words, layout = read_word_files(plain, layout, protocol)
    entries += (Entry(file.name, listed) for file, listed in zip(plain, words, strict=True))
    return Labelled(entries, "+".join(sorted(forms | ({str(layout)} if any(words) else set()))))


def is_paddleocr(file: File) -> bool:
    return b"\t[" in file.data[:4096] and file.text().lstrip().partition("\t")[2].startswith("[")


def read_predictions(
    path: Path, images: Sequence[str], layout: Layout | None = None, protocol: str | None = None, order: str = "xy"
) -> Predictions:
    """One `.txt` file per image, paired by `image_key`."""
    keys = [image_key(name) for name in images]
    known = set(keys)
    texts = (f for f in read_files(path, (".txt",)) if not PROSE.fullmatch(f.name) or image_key(f.name) in known)
    files = by_key(((file.name, file) for file in texts), path)
    if not files:
        raise UserError(f"{path} holds no .txt files. Predictions are one text file per image.")
    if strays := sorted(files.keys() - known):
        unpaired = next((name for name, key in zip(images, keys, strict=True) if key not in files), images[0])
        raise UserError(
            f"{len(strays)} of {len(files)} prediction files match no image: there is '{files[strays[0]].name}' among "
            f"the predictions, and '{unpaired}' in the ground truth. Name each file after its image."
        )
    found = dict(zip(files, read_detection_files(list(files.values()), layout, protocol), strict=True))
    if order == "yx":
        found = {
            key: tuple(replace(d, polygon=d.polygon[:, ::-1], angle=None) for d in listed)
            for key, listed in found.items()
        }
    return Predictions([found.get(key, ()) for key in keys], len(keys) - len(found))
