"""MATLAB labels: Total-Text's `poly_gt_*.mat` and SynthText's `gt.mat`."""

import io
import logging
import zlib
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from curvebench.common.annotations import Array, Word
from curvebench.common.errors import UserError
from curvebench.datasets.formats.files import Entry, File
from curvebench.datasets.formats.totaltext import total_text_word

SYNTHTEXT_SIDE = 600  # no SynthText image is larger


def read_matlab(file: File) -> tuple[list[Entry], str]:
    try:
        content = loadmat(io.BytesIO(file.data))
        if "wordBB" in content:
            return _synthtext(content, file.name), "synthtext"
        rows = content["polygt" if "polygt" in content else "gt"]
        words = tuple(total_text_word(row[1], row[3], _string(row[4]), _string(row[5])) for row in rows if len(row))
        return [Entry(file.name, words)], "totaltext-mat"
    except (MatReadError, OSError, ValueError, TypeError, LookupError, NotImplementedError, zlib.error) as error:
        raise UserError(f"{file.where}: not a Total-Text or SynthText MATLAB file ({error!r}).") from error


def _string(cell: Array) -> str:
    return "".join(map(str, cell.ravel()))


def _synthtext(content: dict[str, Any], source: str) -> list[Entry]:
    entries, clipped_count, flat_count = [], 0, 0
    columns = (content[name].ravel() for name in ("imnames", "wordBB", "charBB", "txt"))
    for name, word_boxes, character_boxes, strings in zip(*columns, strict=True):
        texts = " ".join(map(str, strings.ravel())).split()
        boxes, characters = _quadrilaterals(word_boxes), _quadrilaterals(character_boxes)
        if len(boxes) != len(texts):
            raise ValueError(f"{_string(name)} has {len(boxes)} boxes for {len(texts)} words")
        ends = np.cumsum([0, *map(len, texts)])
        clipped = np.nan_to_num(boxes).clip(0, SYNTHTEXT_SIDE)
        flat = np.ptp(clipped, axis=1).min(axis=1) < 1
        clipped_count += int(((clipped != boxes).any(axis=(1, 2)) & ~flat).sum())
        flat_count += int(flat.sum())
        words = tuple(
            Word(
                clipped[i],
                text,
                bool(flat[i]),
                characters[ends[i] : ends[i + 1]] if ends[-1] == len(characters) else None,
            )
            for i, text in enumerate(texts)
        )
        entries.append(Entry(_string(name), words, source))
    if clipped_count or flat_count:
        summary = "SynthText: %d word boxes were clipped to the image, and %d flat ones are ignored."
        logging.getLogger(__name__).warning(summary, clipped_count, flat_count)
    return entries


def _quadrilaterals(boxes: Array) -> Array:
    """MATLAB's 2 x 4 x n, which is 2 x 4 for one box, as `(n, 4, 2)`."""
    return boxes.reshape(2, 4, -1).transpose(2, 1, 0).astype(float)
