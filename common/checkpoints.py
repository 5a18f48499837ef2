"""Reading saved weights. Nothing but tensors and plain values is ever unpickled."""

import pickle
from pathlib import Path
from typing import Any

import torch

from curvebench.common.errors import UserError


def load_tensors(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} is damaged, or holds more than tensors. Delete it to train again.") from error
