"""Finding a method by its name: ours, or one in the working folder, laid out alike."""

import importlib
from pathlib import Path

from curvebench.common.errors import UserError
from curvebench.common.paper import AnyPaper, Paper
from curvebench.papers import include_working_folder
from curvebench.suite.folders import PACKAGES


def own_methods() -> list[str]:
    names = (path.stem for path in Path("conf/paper").glob("*.yaml"))
    return sorted(name for name in names if name.isidentifier() and method_folder(name).parent.parent != PACKAGES)


def method_folder(name: str) -> Path:
    ours = PACKAGES / "papers" / name
    return ours if ours.is_dir() else Path.cwd() / "papers" / name


def method_class(name: str) -> type[AnyPaper]:
    source = method_folder(name) / "__init__.py"
    if not source.is_file():
        raise UserError(f"The method '{name}' has no code: {source} is missing.")
    include_working_folder()
    method = getattr(importlib.import_module(f"curvebench.papers.{name}"), "PAPER", None)
    if not (isinstance(method, type) and issubclass(method, Paper)):
        raise UserError(f"{source} must set PAPER to a class that extends curvebench.common.paper.Paper.")
    if missing := sorted(method.__abstractmethods__):
        raise UserError(f"{method.__name__} in {source} lacks these methods of the interface: {', '.join(missing)}.")
    return method
