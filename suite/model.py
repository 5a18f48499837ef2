"""A finished run as a detector of one's own images. It needs the run's folder, and nothing else."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from torch import nn

from curvebench.common.annotations import Array, Detection
from curvebench.common.checkpoints import load_tensors
from curvebench.common.errors import UserError
from curvebench.common.hardware import detect_hardware, laid_out
from curvebench.common.images import as_rgb, read_image
from curvebench.common.inference import Detector, Viewing
from curvebench.common.paper import AnyPaper
from curvebench.datasets.catalog import CATALOG
from curvebench.suite.record import LEXICON, Record, Stored, find_record
from curvebench.suite.settings import PAPER_PATHS, choices, make_paper, read_settings


@dataclass(frozen=True)
class Model:
    record: Record
    detector: Detector

    def predict(self, image: str | Path | Image.Image | Array) -> list[Detection]:
        """The words, best first, in the pixels of the image as a viewer shows it: after its EXIF rotation.

        An array is uint8, and `(height, width)` grey or `(height, width, 3 or 4)` RGB. OpenCV's are BGR.
        """
        if isinstance(image, np.ndarray):
            if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)) or not image.size:
                raise UserError(f"An image must be uint8 and (height, width, 3), not {image.dtype} and {image.shape}.")
            image = Image.fromarray(image)
        pixels = as_rgb(image, True) if isinstance(image, Image.Image) else read_image(Path(image), True)
        (found,) = self.detector(pixels, [self.record.thresholds["decoding"]])
        kept = (word for word in found if (word.score or 0) >= self.record.thresholds["min_score"])
        return sorted(kept, key=lambda word: -(word.score or 0))


def load(run: str | Path, device: Literal["auto", "cpu", "cuda"] = "auto", long_side: int | None = None) -> Model:
    """`run` is a run's folder, or a part of its name. The test size and the thresholds are the run's own."""
    stored = find_record(str(run))
    record, hardware, paper = stored.record, detect_hardware(device), _paper(stored)
    if long_side is not None and not 32 <= long_side <= 8192:
        raise UserError(f"The long side must be between 32 and 8192 pixels, not {long_side}.")
    network = paper.network()
    load_weights(network, stored)
    budget, rectangles = record.config["budget"], record.rectangles
    if rectangles is None:
        rectangles = record.dataset in CATALOG and CATALOG[record.dataset].rectangles
    limits = {} if long_side else {name: budget[name] for name in ("short_side", "height", "square") if name in budget}
    viewing = Viewing(long_side or record.long_side, rectangles, tuple(record.config["scales"]), **limits)
    return Model(record, Detector(paper, laid_out(network).to(hardware.device).eval(), viewing, hardware))


def _paper(stored: Stored) -> AnyPaper:
    """A switch that is newer than the run takes its default."""
    name, config = stored.record.paper, stored.record.config
    if name not in choices("paper"):
        raise UserError(f"This run needs the method '{name}'. Copy its papers/ and conf/ into the working folder.")
    switches = dict(read_settings([f"paper={name}"]).options.paper.model_extra or {})
    switches |= {key: value for key, value in config["paper"].items() if key in switches and key not in PAPER_PATHS}
    if config["paper"].get("lexicon"):
        switches["lexicon"] = stored.path.with_name(LEXICON)
        if not switches["lexicon"].exists():
            raise UserError(
                f"This run reads with a lexicon. Copy {config['paper']['lexicon']} to {switches['lexicon']}."
            )
    return make_paper(name, switches, config["budget"]["architecture"])


def load_weights(network: nn.Module, stored: Stored) -> None:
    try:
        network.load_state_dict(load_tensors(stored.weights))
    except (RuntimeError, TypeError) as error:
        record = stored.record
        raise UserError(
            f"The weights of {record.name} do not fit this network. They are those of {record.method} at budget "
            f"{record.budget}; the method, its switches and the budget's architecture must be the same."
        ) from error
