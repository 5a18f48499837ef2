"""Which labels a method's setting allows it, beyond or in place of its dataset's polygons."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Shown = Literal["nothing", "pixels", "boxes", "words"]


@dataclass(frozen=True)
class Supervision:
    """`Workshop.data` holds what is described here under `role`, and the dataset's own training images under `target`.

    Under the role `objects` they keep all their labels, and are the `source`.
    """

    role: Literal["source", "characters", "objects"]
    lender: str | tuple[Path, Path]
    """The dataset that fills the role: a name, or a folder of images with its COCO file."""
    allowed: Shown = "words"
    """What the setting shows of the target images. Variants with the same setting are ranked together."""
    used: Shown = "words"
    """What this variant is handed of that."""
    share: float = 0.1
    """If the lender is the run's own dataset: the share of its images that fill the role, and leave the target."""
