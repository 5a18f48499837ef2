"""JSON labels: COCO, COCO-Text, MMOCR, LabelMe and PaddleOCR."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import shapely

from curvebench.common.annotations import Polygon, Thing, Word
from curvebench.common.errors import UserError
from curvebench.datasets.formats.files import Entry, File
from curvebench.datasets.formats.shapes import IGNORED_TEXT, bezier, box, points, sized_box

Json = dict[str, Any]
FAULTS = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
TEXT_CATEGORIES = ("text", "word")
ABCNET_CHARACTERS = 95  # `rec` counts printable ASCII from the space; 95 is unknown and 96 is padding


def read_json(file: File, objects: bool = False) -> tuple[list[Entry], str]:
    """No entries if the JSON is in none of the forms. With `objects`, only COCO is read, and for its objects too."""
    text = file.text()
    try:
        content = json.loads(text)
        for form, (keys, reader) in (OBJECT_READERS if objects else READERS).items():
            if isinstance(content, dict) and keys <= content.keys():
                return list(reader(content, file.name)), form
    except FAULTS as error:
        raise UserError(f"{file.where}: {_cause(error)}.") from error
    return [], ""


def read_paddleocr(file: File) -> list[Entry]:
    """Each line is an image's path, a tab, and a JSON list of its words."""

    def word(item: Json) -> Word:
        text = item.get("transcription")
        return _word(points(item["points"]), text, text == "*" or item.get("difficult", False))

    entries = []
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            image, _, listed = line.strip().partition("\t")
            try:
                entries.append(Entry(image.strip(), _words(image, json.loads(listed), word), file.name))
            except FAULTS as error:
                raise UserError(f"{file.where}, line {number}: {_cause(error)}.") from error
    return entries


def _cause(error: Exception) -> str:
    return f"the field {error} is missing" if isinstance(error, KeyError) else str(error)


def _word(polygon: Polygon, text: object, ignored: object = False) -> Word:
    if text == IGNORED_TEXT:
        return Word(polygon, None, True)
    return Word(polygon, None if text is None else str(text), str(ignored).lower() in ("true", "1", "1.0"))


def _words(image: str, items: Iterable[Json], convert: Callable[[Json], Word]) -> tuple[Word, ...]:
    words: list[Word] = []
    try:
        words.extend(map(convert, items))
    except FAULTS as error:
        raise ValueError(f"image {image}, region {len(words) + 1}: {_cause(error)}") from error
    return tuple(words)


def _coco(content: Json, source: str, objects: bool = False) -> Iterable[Entry]:
    """A category named `text` or `word` is text, and the others are left out. Without one, every category is text.

    With `objects` the others are always things, but for crowds.
    """

    def word(item: Json) -> Word:
        pieces = item.get("segmentation")
        if item.get("bezier_pts"):
            polygon = bezier(item["bezier_pts"])
        elif pieces and isinstance(pieces, list):
            outlines = [points(piece) for piece in (pieces if isinstance(pieces[0], list) else [pieces])]
            polygon = max(outlines, key=lambda outline: shapely.polygons(outline).area if len(outline) > 2 else 0)
        else:
            polygon = sized_box(*item["bbox"])
        text = next((item[key] for key in ("text", "transcription", "utf8_string") if key in item), None)
        if text is None and "rec" in item:
            text = "".join(chr(32 + code) for code in item["rec"] if code < ABCNET_CHARACTERS) or None
        return _word(polygon, text, item.get("iscrowd") or item.get("ignore"))

    def name(item: Json) -> str:
        return names.get(str(item["category_id"]), "") if "category_id" in item else TEXT_CATEGORIES[0]

    names = {str(c["id"]): str(c.get("name")).strip().lower() for c in content.get("categories") or ()}
    all_text = not objects and set(names.values()).isdisjoint(TEXT_CATEGORIES)
    items: dict[str, tuple[list[Json], list[Json]]] = {str(image["id"]): ([], []) for image in content["images"]}
    if len(items) < len(content["images"]):
        raise ValueError("two images have the same id")
    for item in content["annotations"]:
        if str(item["image_id"]) not in items:
            raise ValueError(f"an annotation belongs to image {item['image_id']}, which is not listed")
        texts, others = items[str(item["image_id"])]
        if all_text or name(item) in TEXT_CATEGORIES:
            texts.append(item)
        elif objects:
            others.append(item)
    for image in content["images"]:
        words, others_read = (_words(image["file_name"], listed, word) for listed in items[str(image["id"])])
        named = zip(others_read, map(name, items[str(image["id"])][1]), strict=True)
        things = tuple(Thing(region.polygon, category) for region, category in named if not region.ignored)
        yield Entry(image["file_name"], words, source, things=things)


def _coco_text(content: Json, source: str) -> Iterable[Entry]:
    def word(item: Json) -> Word:
        polygon = points(item["mask"]) if item.get("mask") else sized_box(*item["bbox"])
        return _word(polygon, item.get("utf8_string") or None, item["legibility"] != "legible")

    for key, image in content["imgs"].items():
        items = (content["anns"][str(number)] for number in content["imgToAnns"].get(key, ()))
        yield Entry(image["file_name"], _words(image["file_name"], items, word), source, subset=image["set"])


def _mmocr(content: Json, source: str) -> Iterable[Entry]:
    def word(item: Json) -> Word:
        polygon = points(item["polygon"]) if item.get("polygon") else box(*map(float, item["bbox"]))
        return _word(polygon, item.get("text"), item.get("ignore"))

    for image in content["data_list"]:
        yield Entry(image["img_path"], _words(image["img_path"], image["instances"], word), source)


def _labelme(content: Json, source: str) -> Iterable[Entry]:
    """A shape's label is its transcript. LabelMe shows images after their EXIF rotation."""

    def word(shape: Json) -> Word:
        polygon, kind = points(shape["points"]), shape.get("shape_type") or "polygon"
        if kind == "rectangle":
            polygon = box(*np.concatenate([polygon.min(axis=0), polygon.max(axis=0)]))
        elif kind not in ("polygon", "rotation", "oriented_rectangle"):
            raise ValueError(f"a {kind} cannot outline a word. Redraw it as a polygon or a rectangle")
        flags = shape.get("flags") or {}
        return _word(
            polygon, shape.get("label"), flags.get("ignore") or flags.get("difficult") or shape.get("difficult")
        )

    yield Entry(source, _words(content["imagePath"], content["shapes"], word), as_viewed=True)


READERS: dict[str, tuple[set[str], Callable[[Json, str], Iterable[Entry]]]] = {
    "coco": ({"images", "annotations"}, _coco),
    "cocotext": ({"imgs", "anns", "imgToAnns"}, _coco_text),
    "mmocr": ({"data_list"}, _mmocr),
    "labelme": ({"shapes", "imagePath"}, _labelme),
}
OBJECT_READERS = {"coco": (READERS["coco"][0], partial(_coco, objects=True))}
