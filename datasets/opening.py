"""One way to open any dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from curvebench.common.annotations import Scene
from curvebench.common.errors import UserError
from curvebench.datasets.catalog import CATALOG, check_name
from curvebench.datasets.formats.files import Entry
from curvebench.datasets.named import named_labels, named_split, standing_of
from curvebench.datasets.splits import COPY_MARKS, Split
from curvebench.datasets.synth import synth_split


@dataclass
class Dataset:
    """A split is read only when it is asked for, so that developing on held-out images leaves the test split shut."""

    name: str
    root: Path
    """The data root."""
    home: Path
    """Where generated images and drawn splits are kept."""
    path: Path | None = None
    """`custom` only: the images."""
    labels: Path | None = None
    """`custom` only: the labels, if they lie elsewhere."""
    images: int | None = None
    """`synth` only: images per split, in place of the standard numbers."""
    _splits: dict[str, Split] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        check_name(self.name)
        if (self.name == "custom") != (self.path is not None):
            raise UserError("The custom dataset, and no other, takes a folder: dataset.path=FOLDER, or --path FOLDER.")

    @property
    def protocol(self) -> str:
        return CATALOG[self.name].protocol if self.name in CATALOG else "iou"

    @property
    def rectangles(self) -> bool:
        """Whether outlines should be reported as rectangles, because every label is a quadrilateral."""
        if self.name == "custom":
            return all(len(word.polygon) <= 4 for scene in self.split("train").scenes for word in scene.words)
        return self.name in CATALOG and CATALOG[self.name].rectangles

    @property
    def split_names(self) -> list[str]:
        return list(CATALOG[self.name].splits) if self.name in CATALOG else ["train", "test"]

    def split(self, name: str) -> Split:
        if name not in self._splits:
            if self.path is not None:
                from curvebench.datasets.custom import custom_splits  # needs OpenCV, which scoring does not

                self._splits = custom_splits(self.path, self.labels, self.home / "splits")
            elif self.name == "synth":
                self._splits[name] = synth_split(name, self.home / "cache", self.images)
            else:
                self._splits[name] = named_split(self.name, name, self.root)
        return self._splits[name]

    def with_characters(self, scenes: Sequence[Scene]) -> Sequence[Scene]:
        """Training images with their character labels, where those come apart from the words."""
        if self.name != "icdar2013":
            return scenes
        from curvebench.datasets.characters import with_icdar2013_characters

        return with_icdar2013_characters(scenes, self.root)

    def truth(self, split: str) -> tuple[list[Entry], str]:
        """A split's labels, and what must be said of this copy. For a named dataset the images need not be there."""
        if self.name not in CATALOG:
            return [Entry(scene.name, scene.words) for scene in self.split(split).scenes], ""
        entries = named_labels(self.name, split, self.root).entries
        return entries, COPY_MARKS.get(standing_of(self.name, split, self.root, len(entries)), "")
