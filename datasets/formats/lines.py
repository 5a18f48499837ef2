"""Text files with one region a line: ICDAR's, MLT's, CTW1500's and every detector's output."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from curvebench.common.annotations import Detection, Polygon, Word
from curvebench.common.errors import UserError
from curvebench.common.limits import MAX_COORDINATE, MAX_VERTICES
from curvebench.datasets.formats.files import File
from curvebench.datasets.formats.layout import SHAPES, Layout, infer_layout, is_worded
from curvebench.datasets.formats.rows import Row, split_rows, unquote
from curvebench.datasets.formats.shapes import IGNORED_TEXT, box, sized_box

CTW_MARK = "####"  # the later CTW1500 release puts this before each transcript
THOUSANDS = re.compile(r"\d{3}")
NOT_FINITE = ("nan", "inf", "-inf", "+inf", "-nan")


def read_word_files(
    files: Sequence[File], layout: Layout | None, protocol: str | None
) -> tuple[list[tuple[Word, ...]], Layout]:
    rows = _rows(files)
    icdar_names = all(file.name.rpartition("/")[2].lower().startswith("gt_") for file in files)
    layout = layout or infer_layout([row for part in rows for row in part], True, protocol, icdar_names)
    return _convert(files, rows, layout, _word), layout


def read_detection_files(
    files: Sequence[File], layout: Layout | None, protocol: str | None
) -> list[tuple[Detection, ...]]:
    rows = _rows(files)
    layout = layout or infer_layout([row for part in rows for row in part], False, protocol)
    return _convert(files, rows, layout, _detection)


def read_td500(file: File) -> tuple[Word, ...]:
    """`index difficult x y width height angle`."""

    def word(row: Row, _: Layout) -> Word:
        if len(row.numbers) != 7 or is_worded(row):
            raise ValueError(f"expected the 7 numbers of MSRA-TD500, and found {_contents(row)}")
        difficult, left, top, width, height, angle = _values(row, 7)[1:]
        return Word(sized_box(left, top, width, height, angle), None, bool(difficult), angle=angle)

    return _convert([file], [split_rows(file)], Layout("rbox"), word)[0]


def _rows(files: Sequence[File]) -> list[list[Row]]:
    """A separator that ends every line of a file is not part of the transcripts. One line alone cannot show that."""
    rows = [split_rows(file) for file in files]
    trailing = [all(row.rest is not None and row.rest[-1:] in ("", row.separator) for row in part) for part in rows]
    return [
        [row._replace(rest=row.rest[:-1] if row.rest else None) for row in part]
        if ends and (len(part) > 2 or all(trailing))
        else part
        for part, ends in zip(rows, trailing, strict=True)
    ]


def _convert[Region: (Word, Detection)](
    files: Sequence[File], rows: Sequence[list[Row]], layout: Layout, convert: Callable[[Row, Layout], Region]
) -> list[tuple[Region, ...]]:
    converted = []
    for file, part in zip(files, rows, strict=True):
        regions = []
        for row in part:
            try:
                regions.append(convert(row, layout))
            except ValueError as error:
                raise UserError(f"{file.where}, line {row.line}: {error}.") from error
        converted.append(tuple(regions))
    return converted


def _word(row: Row, layout: Layout) -> Word:
    polygon, angle, _, text = _fields(row, layout)
    if text and text.startswith(CTW_MARK) and len(polygon) == 14:
        text = text.removeprefix(CTW_MARK)
    ignored = text is not None and text.rstrip(row.separator) == IGNORED_TEXT
    if len(polygon) < 3 and not ignored:
        raise ValueError(f"a polygon needs at least 6 numbers, and this line has {_contents(row)}")
    return Word(polygon, None if ignored else text, ignored, None, angle)


def _detection(row: Row, layout: Layout) -> Detection:
    polygon, angle, score, text = _fields(row, layout)
    if len(polygon) < 3:
        raise ValueError(f"a polygon needs at least 6 numbers, and this line has {_contents(row)}")
    return Detection(polygon, score, text, angle)


def _fields(row: Row, layout: Layout) -> tuple[Polygon, float | None, float | None, str | None]:
    """A line's polygon, stated angle, score and transcript."""
    available = len(row.numbers) - layout.score
    count = SHAPES[layout.shape] or _polygon_numbers(row, layout)
    if available < count or (not layout.text and (available > count or is_worded(row))):
        raise ValueError(f"expected '{layout}' as on the other lines, and found {_contents(row)}")
    values = _values(row, count + layout.score)
    score = values.pop() if layout.score else None
    if score is not None and not 0 <= score <= 1:
        raise ValueError(f"the last number, {score:g}, is no score from 0 to 1. Is one missing, or is it an angle?")
    text = row.text_from(count + layout.score) if layout.text else None
    if text and layout.script:
        text = unquote(text.partition(row.separator)[2])
    if layout.shape in ("box", "rbox"):
        return box(*values), values[4] if layout.shape == "rbox" else None, score, text
    polygon = np.array(values).reshape(-1, 2)
    return polygon[2:] + polygon[0] if layout.shape == "ctw" else polygon, None, score, text


def _polygon_numbers(row: Row, layout: Layout) -> int:
    """How many of a line's numbers are coordinates, when lines differ in that."""
    count = len(row.numbers) - layout.score
    if layout.text and is_worded(row):
        first, more, _ = (row.rest or "").partition(row.separator)
        if (more and first.strip().lower() in NOT_FINITE) or (count % 2 and not layout.script):
            raise ValueError(f"coordinates must be pairs of finite numbers, and this line has {_contents(row)}")
    elif layout.text and row.rest is None and count % 2 == 0 and count >= 8 and THOUSANDS.fullmatch(row.numbers[-1]):
        if row.separator == "," and row.numbers[-1][0] != "0":
            raise ValueError("the last two numbers may be a vertex or a transcript. Put the transcript in quotes")
        count -= 2 * (row.separator == ",")
    if not 2 <= count <= 2 * MAX_VERTICES + 1:
        raise ValueError(f"a polygon has 3 to {MAX_VERTICES:,} vertices, and this line has {_contents(row)}")
    return count - count % 2


def _values(row: Row, count: int) -> list[float]:
    fields = row.numbers[:count]
    values = list(map(float, fields if row.separator == "," else (field.replace(",", ".") for field in fields)))
    if math.hypot(*values) > MAX_COORDINATE and max(map(abs, values)) > MAX_COORDINATE:
        raise ValueError(f"coordinates must be within {MAX_COORDINATE:,.0f} of 0")
    return values


def _contents(row: Row) -> str:
    return f"{len(row.numbers)} numbers" + (f" followed by {(row.rest or '')[:30]!r}" if is_worded(row) else "")


def format_detections(detections: Sequence[Detection]) -> str:
    """Lines of x1,y1,...,score and, if there is one, the transcript in quotes."""
    lines = []
    for detection in detections:
        polygon = detection.polygon
        if len(polygon) == 3:  # among quadrilaterals a triangle would look like a line with numbers missing
            polygon = polygon[[0, 1, 2, 2]]
        fields = [f"{value:.10g}" for value in polygon.ravel()]
        if detection.score is not None:
            fields.append(f"{detection.score:g}")
        if detection.text is not None:
            fields.append('"' + detection.text.replace("\\", "\\\\").replace('"', '\\"') + '"')
        lines.append(",".join(fields) + "\n")
    return "".join(lines)
