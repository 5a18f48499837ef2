"""`curvebench check`."""

import traceback
from argparse import Namespace
from pathlib import Path

from curvebench.common.errors import UserError
from curvebench.suite.checks import CHECKS, SMALL, Broken, Trial
from curvebench.suite.methods import method_folder
from curvebench.suite.settings import read_settings


def main(arguments: Namespace) -> None:
    folder = method_folder(arguments.name)
    try:
        trial = Trial(read_settings([f"paper={arguments.name}", *SMALL, *arguments.overrides]).paper)
    except UserError:
        raise
    except Exception as error:  # the user's module may raise anything
        raise UserError(f"The method cannot be imported: {_located(error, folder)}") from error
    failures: list[str] = []
    for check in CHECKS:
        rule = (check.__doc__ or "").splitlines()[0]
        try:
            check(trial)
        except Exception as error:  # likewise
            cause = str(error) if isinstance(error, Broken) else _located(error, folder)
            print(f"FAILED  {rule}\n        {'The same cause as above.' if cause in failures else cause}", flush=True)
            failures.append(cause)
        else:
            print(f"ok      {rule}", flush=True)
    if failures:
        raise UserError(f"{len(failures)} of {len(CHECKS)} checks failed. docs/own_method.md has the interface.")
    print(f"{arguments.name} passes all {len(CHECKS)} checks.")


def _located(error: Exception, folder: Path) -> str:
    """The error, with the interface's method that was called and the last line of the paper's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    cause = f"{type(error).__name__}: {error}"
    if not own:
        return cause
    return f"`{own[0].name}` raised {cause} ({own[-1].filename}, line {own[-1].lineno}: {own[-1].line})"
