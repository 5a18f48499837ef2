"""Small parts of the procedures that label images and train again."""

from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Annotated

from pydantic import Field
from tqdm import tqdm

from curvebench.common.annotations import Scene

Rounds = Annotated[int, Field(ge=1, le=20)]


def round_share(first: float, rounds: int) -> float:
    """The rounds split evenly what the first stage leaves of the budget."""
    return (1 - first) / rounds


def half_and_half(labelled: Sequence[Scene], guessed: Sequence[Scene]) -> list[Scene]:
    """The smaller set is repeated, so that half of the crops come from each."""
    count = max(len(labelled), len(guessed))
    return [*islice(cycle(labelled), count), *islice(cycle(guessed), count)]


def with_progress[Item](items: Iterable[Item]) -> Iterable[Item]:
    return tqdm(items, "Labelling", leave=False, disable=None, unit="image")
