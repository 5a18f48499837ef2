"""Finding again the images that a finished run was scored on."""

from pathlib import Path

from curvebench.common.annotations import Scene
from curvebench.common.errors import UserError
from curvebench.datasets.opening import Dataset
from curvebench.datasets.splits import hold_out
from curvebench.suite.folders import data_root, home
from curvebench.suite.record import Record


def scored_scenes(record: Record, path: Path | None, labels: Path | None) -> list[Scene]:
    """A record holds no paths, so those of a custom dataset must be given again."""
    if record.dataset == "custom" and path is None:
        raise UserError(f"{record.name} ran on your own images, and a record keeps no paths. Add --path FOLDER.")
    dataset = Dataset(record.dataset, data_root(), home(), path, labels, record.config["dataset"]["images"])
    name = "test" if record.split == "test" else "train"
    split, expected = dataset.split(name), record.data[name].fingerprint
    if split.fingerprint != expected:
        raise UserError(
            f"{record.name} ran on another copy of {record.dataset}: its {name} split had the fingerprint {expected}, "
            f"and this one has {split.fingerprint}. `curvebench evaluate` scores its predictions on any copy."
        )
    return list(split.scenes) if name == "test" else hold_out(split.scenes)[1]
