"""One table as Markdown, LaTeX and CSV. Every cell stays text in each."""

import csv
import io
import re
from typing import NamedTuple

NUMERIC = re.compile(r"[-+]?[\d.]+( \[[-\d., ]+\]| \(\d+\))?|\([\d.]+\)|")
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
MARKDOWN = re.compile(r"[\\`*<>|&~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]|(?<=!)\[")


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]

    def numeric(self) -> list[bool]:
        return [all(NUMERIC.fullmatch(row[k]) for row in self.rows) for k in range(len(self.header))]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def markdown_text(text: str) -> str:
    return MARKDOWN.sub(lambda match: f"\\{match[0]}", _one_line(text))


def as_markdown(table: Table) -> str:
    header, *rows = ([markdown_text(cell) for cell in row] for row in [table.header, *table.rows])
    rule = ["--:" if numeric else "---" for numeric in table.numeric()]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows]) + f"\n{markdown_text(table.caption)}\n"


def as_latex(table: Table) -> str:
    """A float that needs the booktabs package."""
    header, *rows = (
        " & ".join(_one_line(c).translate(LATEX) for c in row) + r" \\" for row in [table.header, *table.rows]
    )
    columns = "".join("r" if numeric else "l" for numeric in table.numeric())
    opening = [r"\begin{table*}", r"\centering\small", rf"\caption{{{_one_line(table.caption).translate(LATEX)}}}"]
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*opening, *body, r"\end{tabular}", r"\end{table*}", ""])


def as_csv(table: Table) -> str:
    """The caption is the last column, so that its notes travel with the figures.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """

    def inert(cell: str) -> str:
        return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not NUMERIC.fullmatch(cell) else cell

    text = io.StringIO()
    rows = [[*table.header, "caption"], *([*row, "" if k else table.caption] for k, row in enumerate(table.rows))]
    csv.writer(text, lineterminator="\n").writerows([inert(cell) for cell in row] for row in rows)
    return text.getvalue()


FORMATS = {"md": as_markdown, "tex": as_latex, "csv": as_csv}
