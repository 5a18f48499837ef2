"""Splitting the lines of ICDAR-style text files into leading numbers and the rest."""

import re
from functools import cache
from typing import NamedTuple

from curvebench.common.errors import UserError
from curvebench.common.limits import MAX_LABEL_FILE_BYTES, MAX_REGIONS_PER_IMAGE
from curvebench.datasets.formats.files import File

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
DECIMAL_COMMA_NUMBER = NUMBER.replace(r"\.", "[.,]")
FIRST_SEPARATOR = re.compile(rf'"?{DECIMAL_COMMA_NUMBER}"? *([;\t|])|"?{NUMBER}"? *(,)')


@cache
def _leading_numbers(separator: str, quoted: bool) -> re.Pattern[str]:
    number = NUMBER if separator == "," else DECIMAL_COMMA_NUMBER
    end = r"(?:\s+|$)" if separator == " " else rf"[^\S{separator}]*(?:[{separator}]|$)"
    field = f'"{number}"' if quoted else number
    return re.compile(rf"(?:[^\S{separator}]*{field}{end})*+", re.ASCII)


class Row(NamedTuple):
    line: int
    numbers: list[str]
    """The leading fields that are numbers, as written. A transcript such as `100,000` is among them."""
    rest: str | None
    """What follows them; None if nothing does."""
    separator: str

    def text_from(self, field: int) -> str:
        """The line from this field on, without the quotes that ICDAR allows round a transcript."""
        text = self.rest or ""
        if field < len(self.numbers):
            text = self.separator.join(self.numbers[field:] + ([] if self.rest is None else [self.rest]))
        return unquote(text)


def unquote(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] == '"':
        return re.sub(r'\\([\\"])|"(")', r"\1\2", text[1:-1])
    return text


def _refuse_grouped_digits(file: File, rows: list[Row]) -> None:
    """Spreadsheets that separate by semicolons may write 1100 as 1.100. Any other use of the point rules that out."""
    dotted = [(row.line, number.strip()) for row in rows for number in row.numbers[:8] if "." in number]
    if dotted and all(re.fullmatch(r"[1-9]\d?\.\d{3}(,\d+)?", number) for _, number in dotted):
        line, number = dotted[0]
        raise UserError(f"{file.where}, line {line}: is {number} thousands or a fraction? Save it without grouping.")


def split_rows(file: File) -> list[Row]:
    """Fields may be separated by commas, semicolons, tabs, bars or spaces. Lines without content are skipped."""
    if len(file.data) > MAX_LABEL_FILE_BYTES:
        raise UserError(f"{file.where} is larger than the limit of {MAX_LABEL_FILE_BYTES:,} bytes for one image.")
    rows: list[Row] = []
    pattern, separator, quoted = None, ",", False
    for number, raw in enumerate(file.lines(), 1):
        line = raw.strip()
        if not line.strip(',;|" \t\x1a'):
            continue
        if pattern is None:
            first = FIRST_SEPARATOR.match(line)
            separator, quoted = first[1] or first[2] if first else " ", line.startswith('"')
            pattern = _leading_numbers(separator, quoted)
        end = match.end() if (match := pattern.match(line)) else 0
        head = line[:end].replace('"', "") if quoted else line[:end]
        numbers = head.split() if separator == " " else head.rstrip(separator).split(separator) if head else []
        rows.append(Row(number, numbers, line[end:] if end < len(line) or head[-1] == separator else None, separator))
    if separator == ";":
        _refuse_grouped_digits(file, rows)
    if len(rows) > MAX_REGIONS_PER_IMAGE:
        raise UserError(f"{file.where} has {len(rows):,} lines; the limit is {MAX_REGIONS_PER_IMAGE:,} for one image.")
    return rows
