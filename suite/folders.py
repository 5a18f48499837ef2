"""Where data, runs and published results lie."""

import os
from pathlib import Path

PACKAGES = Path(__file__).resolve().parents[1]
"""The checkout, or the installed package."""
RESULTS = PACKAGES / "results"


def checkout() -> Path | None:
    return PACKAGES if (PACKAGES / "pyproject.toml").exists() else None


def home() -> Path:
    """Runs, caches and the MLflow database."""
    return _chosen("CURVEBENCH_HOME", (checkout() or Path.home()) / ".curvebench")


def data_root() -> Path:
    return _chosen("CURVEBENCH_DATA", (checkout() or Path.home() / ".curvebench") / "data")


def _chosen(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
