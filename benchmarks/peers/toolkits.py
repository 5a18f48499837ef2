"""What MMOCR 1.0.1 needs to run on today's libraries, and its forms of our labels."""

import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import cv2
import numpy as np
import torch

from curvebench.common.annotations import Scene, Size, Word
from curvebench.common.geometry import bounds, repair

warnings.filterwarnings("ignore")
sys.modules["mmcv._ext"] = MagicMock(__spec__=ModuleSpec("mmcv._ext", None))  # its compiled operations
vars(np)["sctypes"] = {  # imgaug reads this, which NumPy 2 dropped
    "float": [np.float16, np.float32, np.float64],
    "int": [np.int8, np.int16, np.int32, np.int64],
    "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
}

import mmocr  # noqa: E402
from mmengine.config import Config  # noqa: E402
from mmengine.dataset import Compose  # noqa: E402
from mmengine.structures import InstanceData  # noqa: E402
from mmocr.models.textdet.module_losses import textsnake_module_loss  # noqa: E402
from mmocr.registry import MODELS  # noqa: E402
from mmocr.structures import TextDetDataSample  # noqa: E402
from mmocr.utils import register_all_modules  # noqa: E402


class PlainColors:
    """OpenCV, for code that hands `fillPoly` a NumPy scalar."""

    @staticmethod
    def fillPoly(image: Any, polygons: Any, color: Any) -> Any:
        return cv2.fillPoly(image, polygons, float(color))


textsnake_module_loss.cv2 = PlainColors
register_all_modules()


def config(method: str) -> Any:
    """MMOCR's own, as it is shipped."""
    folder = Path(mmocr.__file__).parent / ".mim/configs/textdet" / method
    return Config.fromfile(next(folder.glob("_base_*resnet18*" if method == "dbnet" else "_base_*")))


def built(settings: dict[str, Any]) -> Any:
    return MODELS.build(settings)


def pipeline(method: str) -> Any:
    return Compose(config(method).train_pipeline)


def annotation(scene: Scene) -> dict[str, Any]:
    words = [(outline, word.ignored) for word in scene.words if (outline := repair(word.polygon)) is not None]
    instances = [{"polygon": p.ravel(), "bbox": bounds(p), "bbox_label": 0, "ignore": ignored} for p, ignored in words]
    return {"img_path": str(scene.path), "instances": instances}


def sample(words: Sequence[Word], size: Size) -> Any:
    made = TextDetDataSample(metainfo={"img_shape": size, "scale_factor": (1.0, 1.0)})
    made.gt_instances = InstanceData(
        polygons=[word.polygon.astype(np.float32).ravel() for word in words],
        ignored=torch.tensor([word.ignored for word in words], dtype=torch.bool),
    )
    return made
