"""The interface between a method and everything that is shared."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from torch import Tensor, nn

from curvebench.common.annotations import Detection, Scene, Size, Thing, Word
from curvebench.common.backbone import Architecture
from curvebench.common.supervision import Supervision

if TYPE_CHECKING:
    from curvebench.common.inference import Detector


@dataclass(frozen=True)
class Labels:
    """What an encoder sees, in the pixels of the network's input.

    Polygons are simple and clockwise. Those of words that a crop cuts reach past its border, and have no text.
    """

    size: Size
    words: Sequence[Word]
    things: Sequence[Thing] = ()


@dataclass(frozen=True, kw_only=True)
class Paper[Network: nn.Module, Targets: tuple[Any, ...], Outputs](ABC):
    """A method. A subclass's own fields are its switches, with their values in `conf/paper/NAME.yaml`.

    `Targets` is a named tuple. A batch stacks each field, after padding its first axis with zeros to the longest;
    tensors then move to the training device and NumPy arrays stay on the host. `Outputs` is whatever one image's
    forward pass leaves for the decoder.
    """

    architecture: Architecture
    thresholds: tuple[float, float, float, float, float]
    """The values of `decode`'s threshold that are tried on held-out images. The middle one is the default."""

    decoding_switches: ClassVar[tuple[str, ...]] = ()
    """Switches that `encode`, `network` and `losses` never read: runs that differ only in these share weights."""

    def supervision(self, dataset: str) -> Supervision | None:
        """None means that `train` gets the dataset's training images, with all their labels, as its `source`."""
        return None

    def as_a[Other: AnyPaper](self, kind: type[Other], **switches: Any) -> Other:
        """Another method with the same values for the switches that both have. A procedure trains such ones."""
        shared = {switch.name: getattr(self, switch.name) for switch in fields(kind) if hasattr(self, switch.name)}
        return kind(**shared | switches)

    def training_switches(self) -> str:
        """Names this method with every setting that can change its weights."""
        skipped = ("thresholds", *self.decoding_switches)
        return repr((type(self).__name__, {name: value for name, value in vars(self).items() if name not in skipped}))

    @abstractmethod
    def encode(self, labels: Labels) -> tuple[Targets, int]:
        """One image's targets, and how many words could not be represented and were ignored. Runs in a worker."""

    @abstractmethod
    def network(self) -> Network:
        """The untrained network. The caller loads the ImageNet weights of each `Backbone` in it."""

    @abstractmethod
    def losses(self, network: Network, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        """Named, weighted float32 scalars whose sum is minimised, for `(batch, 3, height, width)` normalised images."""

    @abstractmethod
    def infer(self, network: Network, image: Tensor) -> Outputs:
        """Run on one `(1, 3, height, width)` image, with sides that are multiples of 32. Depends on no threshold."""

    @abstractmethod
    def ideal(self, targets: Targets) -> Outputs:
        """What `infer` would return if the network predicted one image's targets exactly."""

    @abstractmethod
    def decode(self, outputs: Outputs, threshold: float) -> list[Detection]:
        """Regions in the input's pixels, with scores in [0, 1]. The caller drops those under a minimum score."""

    def read(self, network: Network, outputs: Outputs, detections: list[Detection]) -> list[Detection]:
        """A second look at decoded regions, for methods that transcribe them."""
        return detections

    def train(self, network: Network, workshop: "Workshop") -> None:
        """Train in place. A procedure overrides this, and calls `workshop.fit` once per stage."""
        workshop.fit(self, network, workshop.data["source"])


AnyPaper = Paper[Any, Any, Any]


class Workshop(Protocol):
    """What a training procedure is handed. It never sees held-out or test images."""

    @property
    def data(self) -> Mapping[str, Sequence[Scene]]:
        """Training images by role, with only the labels that the paper's `supervision` uses."""

    @property
    def folder(self) -> Path:
        """For images that a procedure makes."""

    def fit(
        self,
        paper: AnyPaper,
        network: nn.Module,
        scenes: Sequence[Scene],
        stage: str = "train",
        share: float = 1.0,
        rate: float = 1.0,
    ) -> None:
        """Run the shared loop for `share` of the budget's crops, at `rate` times the learning rate.

        A stage that was trained before, by any run, is loaded.
        """

    def detect(self, paper: AnyPaper, network: nn.Module, scenes: Sequence[Scene]) -> list[list[Detection]]:
        """Detections in each image's own pixels, at the paper's default threshold."""

    def detector(self, paper: AnyPaper, network: nn.Module) -> "Detector":
        """For a procedure that shows the network more than whole training images."""

    def audit(self, name: str, scenes: Sequence[Scene], characters: bool = False) -> None:
        """Record how precise and complete these pseudo-labels of target images are. The paper is not told."""

    def log(self, name: str, value: float) -> None:
        """Add a figure to the run's record."""
