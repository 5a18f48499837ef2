"""Total-Text's text form. A word is ignored when its orientation is `#`, as in the official script."""

import re

import numpy as np

from curvebench.common.annotations import Word
from curvebench.common.errors import UserError
from curvebench.datasets.formats.files import File
from curvebench.datasets.formats.shapes import points

RECORD_START = re.compile(r"\s*x\s*:\s*\[", re.IGNORECASE)
RECORD = re.compile(
    r"\s*x\s*:\s*\[\[([^\]]*)\]\]\s*,\s*y\s*:\s*\[\[([^\]]*)\]\]\s*,\s*ornt\s*:\s*\[([^\]]*)\]\s*,"
    r"\s*transcriptions\s*:\s*\[(.*)\][\s,]*",
    re.DOTALL | re.IGNORECASE,
)


def is_text_form(file: File) -> bool:
    return b"ornt" in file.data and RECORD_START.match(file.text()) is not None


def total_text_word(xs: object, ys: object, text: str, orientation: str) -> Word:
    x, y = np.asarray(xs, float).ravel(), np.asarray(ys, float).ravel()
    if len(x) != len(y):
        raise ValueError(f"{len(x)} x values, but {len(y)} y values")
    return Word(points(np.stack([x, y], axis=1)), None if text == "#" else text, orientation.strip() == "#")


def read_text_form(file: File) -> tuple[Word, ...]:
    """A long record wraps over several lines."""
    records: list[tuple[int, list[str]]] = []
    for number, line in enumerate(file.lines(), 1):
        if RECORD_START.match(line) or (line.strip() and not records):
            records.append((number, []))
        if records:
            records[-1][1].append(line)
    words = []
    for number, lines in records:
        try:
            if not (record := RECORD.fullmatch(" ".join(lines))):
                raise ValueError("expected x: [[...]], y: [[...]], ornt: [...], transcriptions: [...]")
            xs, ys = (values.replace(",", " ").split() for values in (record[1], record[2]))
            words.append(total_text_word(xs, ys, _string(record[4]), _string(record[3])))
        except ValueError as error:
            raise UserError(f"{file.where}, line {number}: {error}.") from error
    return tuple(words)


def _string(literal: str) -> str:
    """The content of a Python 2 literal such as u'Caf\\xe9'."""
    content = literal.strip().lstrip("uU")[1:-1]
    return content.encode("latin-1", "backslashreplace").decode("unicode_escape") if "\\" in content else content
