"""`curvebench new`."""

import keyword
import re
from argparse import Namespace
from pathlib import Path

from curvebench.common.errors import UserError
from curvebench.suite.folders import PACKAGES

PLACEHOLDER = "starter"
YAML_WORDS = ("true", "false", "null", "yes", "no", "on", "off", "inf", "nan")


def main(arguments: Namespace) -> None:
    name = arguments.name
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) or keyword.iskeyword(name) or name in YAML_WORDS:
        raise UserError(f"'{name}' cannot name a method. Use lower-case letters, digits and _, as in my_method.")
    if (PACKAGES / "papers" / name).exists():
        raise UserError(f"There is a method named {name} already. Choose another name.")
    folder = Path("papers", name)
    files = {
        "method.py": folder / "__init__.py",
        "README.md": folder / "README.md",
        "config.yaml": Path("conf/paper", f"{name}.yaml"),
    }
    for path in (folder, files["config.yaml"]):
        if path.exists():
            raise UserError(f"{path} exists, and nothing was written. Choose another name, or remove it.")
    for template, path in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text((PACKAGES / "suite" / PLACEHOLDER / template).read_text().replace(PLACEHOLDER, name))
        print(f"Wrote {path}")
    print(f"Next, in this folder: curvebench check {name}, and then curvebench reproduce paper={name}")
