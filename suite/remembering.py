"""A detector that keeps its answers on disk, so that labelling resumes after a kill and variants share it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from curvebench.common.annotations import Array, Detection
from curvebench.common.checkpoints import load_tensors
from curvebench.common.files import replacing
from curvebench.common.inference import Detector
from curvebench.suite.folders import home
from curvebench.suite.provenance import digest, weights_digest


@dataclass(kw_only=True)
class RememberingDetector(Detector):
    source: str
    """The digest of the method's code."""
    versions: list[int] = field(default_factory=list)
    key: str = ""

    def _folder(self) -> Path:
        """Named by all that decides an answer but the image. The weights are hashed again only if they were written."""
        versions = [tensor._version for tensor in self.network.state_dict().values()]
        if versions != self.versions:
            settings = repr((self.paper, self.viewing, self.hardware.device, self.hardware.bfloat16))
            self.versions, self.key = versions, digest(self.source, settings, weights_digest(self.network))
        return home() / "cache" / "detections" / self.key

    def __call__(self, image: Array, thresholds: Sequence[float]) -> list[list[Detection]]:
        name = digest(hashlib.sha256(image.tobytes()).hexdigest(), image.shape, list(thresholds))
        file = self._folder() / f"{name}.pt"
        if not file.exists():
            found = super().__call__(image, thresholds)
            rows = [[(torch.tensor(d.polygon), d.score, d.text) for d in part] for part in found]
            with replacing(file) as scratch:
                torch.save(rows, scratch)
        return [[Detection(polygon.numpy(), *rest) for polygon, *rest in part] for part in load_tensors(file)]
