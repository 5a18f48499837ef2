"""One self-contained package per method. Each exports its `Paper` subclass as `PAPER`."""

from pathlib import Path


def include_working_folder() -> None:
    """Let a user's `papers/NAME` be imported as `curvebench.papers.NAME`. It cannot replace one of ours."""
    if (folder := str(Path.cwd() / "papers")) not in __path__:
        __path__.append(folder)


include_working_folder()  # at import, so that loader processes and cluster jobs find it too
