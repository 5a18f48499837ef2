"""What a run is made of: its source, its packages and its machine. Nothing here names a path or a host."""

import ast
import hashlib
import json
import platform
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from torch import nn

from curvebench.common.hardware import Hardware
from curvebench.suite.folders import PACKAGES, checkout
from curvebench.suite.methods import method_folder

LIBRARIES = "curvebench torch torchvision timm lightning numpy numba scipy shapely pyclipper pillow"
SOURCE_FOLDERS = ("common", "conf", "datasets", "papers", "protocols", "suite")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def source_digest(paper: str | None, with_decoder: bool = True) -> str:
    """Of the code of `common` and of one paper, if any, without comments and layout."""
    folders = [PACKAGES / "common", *([method_folder(paper)] if paper else [])]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return digest([ast.unparse(ast.parse(f.read_bytes())) for f in files if with_decoder or f.name != "decoder.py"])


def files_digest(path: Path) -> str:
    """Of a file's content, or of that of all the files below a folder."""
    digests = []
    for file in [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file()):
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digest(digests)


def weights_digest(network: nn.Module) -> str:
    state = hashlib.sha256()
    for tensor in network.state_dict().values():
        state.update(tensor.cpu().numpy().tobytes())
    return state.hexdigest()[:16]


def commit() -> tuple[str | None, bool]:
    """The commit, if the code came from one, and whether the code differs from it."""
    if checkout() is None:
        origin = json.loads(metadata.distribution("curvebench").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id"), False
    if not (PACKAGES / ".git").exists() or not shutil.which("git"):
        return None, False

    def git(*arguments: str) -> str:
        return subprocess.run(["git", "-C", PACKAGES, *arguments], capture_output=True, text=True).stdout.strip()

    return git("rev-parse", "--verify", "-q", "HEAD") or None, bool(git("status", "--porcelain", "--", *SOURCE_FOLDERS))


def packages() -> dict[str, str]:
    import cv2  # it comes under four distribution names

    versions = {name: metadata.version(name) for name in LIBRARIES.split()}
    return {"python": platform.python_version(), **versions, "opencv": cv2.__version__}


def describe(hardware: Hardware) -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.processor() or platform.machine()
    return {
        "device": torch.cuda.get_device_name(hardware.device) if hardware.device.type == "cuda" else processor,
        "devices": hardware.devices,
        "precision": "bfloat16" if hardware.bfloat16 else "float32",
        "threads": torch.get_num_threads(),
        "workers": hardware.workers,
    }
