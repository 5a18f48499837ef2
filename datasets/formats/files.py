"""The files in a folder or a zip, and the names by which they pair up with images."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from curvebench.common.annotations import Thing, Word
from curvebench.common.errors import UserError
from curvebench.common.limits import MAX_FILES, MAX_LABEL_BYTES

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".mpo")
AFFIXES = re.compile(r"^(?:(?:poly|rect|gt|res|result|det|pred|task\d)_)+|_(?:gt|res|det|pred)$")


class File(NamedTuple):
    where: str
    """The full path, for messages."""
    name: str
    """The path within the folder or the zip, with forward slashes."""
    data: bytes

    def text(self) -> str:
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise UserError(f"{self.where}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from error

    def lines(self) -> list[str]:
        """Split at LF, CRLF or CR only: `str.splitlines` would also split at characters that transcripts may hold."""
        return self.text().replace("\r\n", "\n").replace("\r", "\n").split("\n")


class Entry(NamedTuple):
    """One image's labels, before the image is found."""

    image: str
    """The image's path as the labels give it, or else the label file's own."""
    words: tuple[Word, ...]
    source: str = ""
    """The label file, if it covers many images."""
    things: tuple[Thing, ...] = ()
    as_viewed: bool = False
    subset: str | None = None
    """The split, where one file holds several."""


def is_clutter(name: str) -> bool:
    return name.startswith((".", "__MACOSX")) or "/." in name or "/__MACOSX" in name


def list_folder(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    """Sorted relative paths of the files below a folder that have one of the suffixes, in any letter case."""
    names: list[str] = []
    seen = set()
    for parent, children, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        children[:] = [] if real in seen else sorted(child for child in children if not is_clutter(child))
        if real not in seen:
            prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
            names += (prefix + name for name in files if name.lower().endswith(suffixes) and not is_clutter(name))
        seen.add(real)
        _check_count(folder, len(names))
    return sorted(names)


def read_files(path: Path, suffixes: tuple[str, ...]) -> Iterator[File]:
    """The files with one of the suffixes in a folder or a zip, or the one file that `path` is. Nothing is unpacked."""
    if path.is_dir():
        names = list_folder(path, suffixes)
        _check_size(path, sum(os.stat(f"{path}/{name}").st_size for name in names))  # noqa: PTH116 (twice as fast)
        for name in names:
            with open(f"{path}/{name}", "rb") as stream:  # noqa: PTH123
                yield File(stream.name, name, stream.read())
    elif not path.exists():
        raise UserError(f"{path} does not exist.")
    elif path.suffix.lower() == ".zip":
        yield from _read_zip(path, suffixes)
    else:
        _check_size(path, path.stat().st_size)
        yield File(str(path), path.name, path.read_bytes())


def _read_zip(path: Path, suffixes: tuple[str, ...]) -> Iterator[File]:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_count(path, len(archive.infolist()))
            named = [(member.filename.replace("\\", "/").removeprefix("./"), member) for member in archive.infolist()]
            wanted = [(name, m) for name, m in named if name.lower().endswith(suffixes) and not is_clutter(name)]
            _check_size(path, sum(member.file_size for _, member in wanted))
            for name, member in sorted(wanted, key=lambda pair: pair[0]):
                with archive.open(member) as stream:  # a sized read inflates no more than the header declares
                    yield File(f"{path}/{name}", name, stream.read(member.file_size + 1))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # the last is encryption
        raise UserError(f"{path}: cannot read this zip ({error}).") from error


def _check_count(path: Path, count: int) -> None:
    if count > MAX_FILES:
        raise UserError(f"{path} holds more than the limit of {MAX_FILES:,} files.")


def _check_size(path: Path, size: int) -> None:
    if size > MAX_LABEL_BYTES:
        raise UserError(f"{path} holds {size:,} bytes of labels; the limit is {MAX_LABEL_BYTES:,}.")


def image_key(name: str) -> str:
    """What `Img_1.JPG`, `gt_img_1.txt` and `out/res_img_1.jpg.txt` have in common. Plain numbers lose leading zeros."""
    key = name.replace("\\", "/").rpartition("/")[2].lower()
    for suffixes in ((".txt", ".gt", ".mat", ".xml", ".json"), IMAGE_SUFFIXES):
        if key.endswith(suffixes):
            key = key.rpartition(".")[0]
    key = AFFIXES.sub("", key)
    return key.lstrip("0") or "0" if key.isdigit() else key


def by_key[T](named: Iterable[tuple[str, T]], where: object) -> dict[str, T]:
    """Index by `image_key`, refusing two names for one image."""
    found: dict[str, tuple[str, T]] = {}
    for name, value in named:
        if (key := image_key(name)) in found:
            raise UserError(f"{where}: '{found[key][0]}' and '{name}' name the same image. Rename or remove one.")
        found[key] = name, value
    return {key: value for key, (_, value) in found.items()}
