"""Which images and labels a method is handed, and what is kept from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from curvebench.common.annotations import Scene, Word
from curvebench.common.errors import UserError
from curvebench.common.geometry import bounds, corners
from curvebench.common.supervision import Shown, Supervision
from curvebench.datasets.splits import Split, hold_out, set_aside

SHOWN = {"nothing": "nothing", "pixels": "no labels", "boxes": "upright boxes", "words": "word labels"}
LENT = {"source": "polygons", "characters": "character labels", "objects": "object labels"}


@dataclass(frozen=True)
class Handout:
    data: Mapping[str, Sequence[Scene]]
    """By role."""
    tuning: Sequence[Scene]
    """The held-out images on which thresholds are picked. The setting allows their labels."""
    hidden: Sequence[Scene] = ()
    """The target images with their true labels, for judging pseudo-labels."""
    setting: str = ""
    """What the setting allows, in words; empty under full supervision."""
    used: str = "every label of the dataset"
    borrowed: Mapping[str, tuple[str, Split]] = field(default_factory=dict)
    """By role: another dataset's name and images."""
    boxed: bool = False
    """Whether `tuning` shows only upright boxes."""


def showing(scene: Scene, shown: Shown) -> Scene:
    """The scene without what is hidden. Boxes lose the transcripts too."""
    words: Sequence[Word] = ()
    if shown == "words":
        words = [replace(word, characters=None) for word in scene.words]
    elif shown == "boxes":
        words = [Word(corners(bounds(word.polygon)), None, word.ignored) for word in scene.words]
    return replace(scene, words=tuple(words), things=())


def hand_out(
    supervision: Supervision,
    dataset: str,
    training: Sequence[Scene],
    heldout: Sequence[Scene],
    borrow: Callable[[], tuple[str, Split, int | None]],
) -> Handout:
    """`borrow` opens the lender, and gives its name, its training split and its test size."""
    role, lent_labels = supervision.role, LENT[supervision.role]
    borrowed: dict[str, tuple[str, Split]] = {}
    if supervision.lender != dataset:
        name, split, long_side = borrow()
        borrowed[role] = (name, split)
        lent, rest = [replace(scene, long_side=long_side) for scene in split.scenes], list(training)
        lent_text = f"{lent_labels} from {name}"
    elif role == "objects":
        lent, rest, lent_text = list(training), list(training), f"{lent_labels} from {dataset}"
    else:
        rest, lent = set_aside(training, max(round(supervision.share * len(training)), 2), "labelled")
        lent_text = f"{lent_labels} on {100 * supervision.share:g}% of the images"
        if not rest:
            raise UserError(f"{len(training)} training images are too few to label some and leave the others.")
    if role == "objects":
        return Handout({"source": rest, role: lent}, heldout, (), lent_text, f"word labels, and {lent_text}", borrowed)
    if boxed := supervision.allowed == "boxes":
        heldout = [showing(scene, "boxes") for scene in heldout]
    elif supervision.allowed != "words":
        lent, heldout = hold_out(lent)
    if role == "characters" and all(word.characters is None for scene in lent for word in scene.words):
        raise UserError(f"This copy of {supervision.lender} has no character labels. Take them from synth.")
    target = [] if supervision.used == "nothing" else [showing(scene, supervision.used) for scene in rest]
    where = "of the target images" if borrowed else "of the rest"
    setting, used = (f"{lent_text}, and {SHOWN[shown]} {where}" for shown in (supervision.allowed, supervision.used))
    return Handout({role: lent, "target": target}, heldout, rest, setting, used, borrowed, boxed)
