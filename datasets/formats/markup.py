"""XML labels: CTW1500's later training release, and SVT."""

from xml.etree import ElementTree

from curvebench.common.annotations import Word
from curvebench.common.errors import UserError
from curvebench.datasets.formats.files import Entry, File
from curvebench.datasets.formats.shapes import IGNORED_TEXT, points, sized_box


def read_xml(file: File) -> tuple[list[Entry], str]:
    text, name = file.text().strip(), "the file"
    try:
        if "<!ENTITY" in text:
            raise ValueError("XML entities are not read")
        root = ElementTree.fromstring(text)
        svt = root.tag == "tagset"
        entries = []
        for image in root.iter("image"):
            name = image.findtext("imageName", "").strip() if svt else image.attrib["file"]
            words = map(_svt_word, image.iter("taggedRectangle")) if svt else map(_ctw_word, image.iter("box"))
            entries.append(Entry(name, tuple(words), file.name) if svt else Entry(file.name, tuple(words)))
        if not entries:
            raise ValueError("it lists no <image>")
    except (ElementTree.ParseError, ValueError, KeyError) as error:
        raise UserError(f"{file.where}: not SVT or CTW1500 labels; in {name}: {error}.") from error
    return entries, "svt" if svt else "ctw-xml"


def _svt_word(node: ElementTree.Element) -> Word:
    left, top, width, height = (node.attrib[name] for name in ("x", "y", "width", "height"))
    return Word(sized_box(left, top, width, height), node.findtext("tag", "").strip())


def _ctw_word(node: ElementTree.Element) -> Word:
    text = node.findtext("label", "").strip()
    return Word(points(node.findtext("segs", "").replace(",", " ").split()), text, text == IGNORED_TEXT)
