"""From the recogniser's labels to text."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from curvebench.common.annotations import Array
from curvebench.common.errors import UserError
from curvebench.papers.fots.recogniser import ALPHABET


def greedy_text(labels: Array) -> str:
    """CTC's collapse: merge repeats, then drop blanks."""
    return "".join(ALPHABET[label - 1] for label in labels[np.diff(labels, prepend=0) != 0] if label)


@lru_cache(maxsize=1)
def read_lexicon(path: Path) -> list[str]:
    """The distinct words of a UTF-8 file, in upper case."""
    try:
        words = list(dict.fromkeys(path.read_text(encoding="utf-8-sig").upper().split()))
    except UnicodeDecodeError as error:
        raise UserError(f"The lexicon {path} is not UTF-8 text. Save it as UTF-8.") from error
    if not words:
        raise UserError(f"The lexicon {path} is empty. Give one word a line.")
    return words


def nearest_word(text: str, lexicon: list[str]) -> str:
    """By edit distance; the first on a tie."""
    return process.extract(text, lexicon, scorer=Levenshtein.distance, limit=1)[0][0]
