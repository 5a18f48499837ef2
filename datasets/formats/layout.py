"""What the fields of a text line mean. One layout is settled for a whole set of files, never line by line."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from curvebench.common.errors import UserError
from curvebench.datasets.formats.rows import Row

SHAPES = {"box": 4, "rbox": 5, "quad": 8, "ctw": 32, "polygon": None}
"""How many numbers each shape takes."""
EXTRAS = ("score", "script", "text")
SCORE = re.compile(r"0?[.,]\d+|[01]([.,]0*)?|[\d.,]+[eE]-\d+")
MLT_SCRIPTS = re.compile(r"\s*(Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols)\s*[,;\t| ]")


class Layout(NamedTuple):
    shape: str
    score: bool = False
    script: bool = False
    """MLT's field between the corners and the transcript."""
    text: bool = False

    def __str__(self) -> str:
        return ",".join([self.shape, *(extra for extra in EXTRAS if getattr(self, extra))])


def parse_layout(spelled: str) -> Layout:
    shape, *extras = (part.strip() for part in spelled.lower().split(","))
    if shape not in SHAPES or set(extras) - set(EXTRAS):
        raise UserError(
            f"Unknown line format '{spelled}'. Give one of {', '.join(SHAPES)}, then any of {', '.join(EXTRAS)}: "
            "for example quad,score."
        )
    return Layout(shape, *(extra in extras for extra in EXTRAS))


def is_worded(row: Row) -> bool:
    """Whether the line goes on after its numbers with more than separators."""
    return bool(row.rest and row.rest.strip(row.separator + " "))


def infer_layout(rows: Sequence[Row], truth: bool, protocol: str | None, icdar_names: bool = False) -> Layout:
    """Settle the layout from the lines that are unambiguous: those whose transcript is not a number.

    `protocol` decides what a fifth number is, and None leaves that open. `icdar_names` says that the files are named
    `gt_*`, as those are whose every line has a transcript.
    """
    worded = [row for row in rows if is_worded(row)]
    reading = protocol in ("e2e", "wordspotting")
    text = bool(worded) if truth else 2 * len(worded) >= max(len(rows), 1) or (reading and bool(worded))
    counts = Counter(len(row.numbers) for row in (worded if text else rows))
    if not counts:
        return Layout("polygon", text=reading)
    usual, longest = max(counts, key=lambda count: (counts[count], count)), max(counts)

    if truth and not text:
        if usual == 32 and 2 * sum(map(_is_ctw, rows)) > len(rows):
            return Layout("ctw")
        if min(counts) in (9, 10) and longest <= 11 and (icdar_names or any(map(_has_thousands, rows))):
            return Layout("quad", text=True)
    fifth_is_plain = not truth or not text
    if usual == 5 and protocol != "td500" and not (fifth_is_plain and protocol):
        flag = "--gt-format" if truth else "--pred-format"
        choices = f"{Layout('rbox', text=text)} or {Layout('box', score=not truth, text=text or truth)}"
        raise UserError(f"A line of five numbers may be a box with an angle, or without. Say which: {flag} {choices}.")
    if protocol == "td500" and usual in (5, 6) and longest == usual and (usual == 5 or not truth):
        return Layout("rbox", score=usual == 6, text=text)

    spare = 2 * sum(number for count, number in counts.items() if count % 2) > counts.total()
    scored = not truth and all(SCORE.fullmatch(row.numbers[-1].strip()) for row in rows if row.numbers)
    if spare and not text and (truth or (reading and not scored)):  # every transcript is a number
        text, spare = True, False
    shape = "box" if usual in (4, 5) else "quad" if usual in (8, 9) and longest <= 9 else "polygon"
    named_scripts = text and all(MLT_SCRIPTS.match(row.rest or "") for row in rows)
    return Layout(shape, score=spare and not truth, script=truth and (spare or named_scripts), text=text)


def _is_ctw(row: Row) -> bool:
    """Whether 32 numbers are a box and 14 offsets that span it, and not 16 vertices."""
    if len(row.numbers) != 32:
        return False
    left, top, right, bottom, *offsets = (float(number.replace(",", ".")) for number in row.numbers)
    spans = (min(offsets[::2]), min(offsets[1::2]), max(offsets[::2]) - right + left, max(offsets[1::2]) - bottom + top)
    return all(abs(gap) <= 2 for gap in spans)


def _has_thousands(row: Row) -> bool:
    """Whether a line ends like `100,000`: no coordinate is written with leading zeros."""
    return re.fullmatch(r"0\d\d", row.numbers[-1]) is not None
