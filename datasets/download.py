"""Fetching and unpacking a dataset's archives."""

import json
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from curvebench.common.errors import UserError
from curvebench.common.files import replacing
from curvebench.common.limits import MAX_ARCHIVE_BYTES, MAX_FILES
from curvebench.datasets.catalog import Archive
from curvebench.datasets.formats.files import is_clutter

RECEIPT = ".verified.json"
"""The size and CRC-32 of every file that came out of an archive with the official checksum."""
TIMEOUT_SECONDS = 30


def install(archive: Archive, folder: Path, wanted: str) -> None:
    """Unpack the archive in the dataset's folder, downloading it first unless it lies there.

    `wanted` is the path that should then exist. An archive that comes in parts, as `NAME_1.zip` and so on, is accepted.
    """
    import pooch  # these take longer to import than most scoring
    from filelock import FileLock

    remedy = (
        f"{folder / wanted} is missing. Get {archive.url} and save it as {folder / archive.file}, "
        f"or put the unpacked files at that path. CURVEBENCH_DATA sets the data root."
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if (folder / wanted).exists():
                return
            paths = [*folder.glob(archive.file), *sorted(folder.glob(archive.file.replace(".zip", "_[0-9].zip")))]
            if not paths and archive.by_hand:
                raise UserError(remedy)
            if not paths:
                pooch.get_logger().setLevel("WARNING")
                downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
                checksum = archive.md5 and f"md5:{archive.md5}"
                paths = [Path(pooch.retrieve(archive.url, checksum, archive.file, folder, downloader=downloader))]
            official = [pooch.file_hash(str(path), "md5") for path in paths] == [archive.md5]
            unpack(paths, folder, archive.into, official)
    except UserError:
        raise
    except (OSError, ValueError) as error:  # requests' errors are OSErrors; pooch's wrong checksum is a ValueError
        cause = "the download has the wrong checksum" if "hash" in str(error) else str(error)[:200]
        raise UserError(f"Cannot fetch {archive.file}: {cause}. {remedy}") from error


def unpack(paths: list[Path], folder: Path, into: str, official: bool) -> None:
    """Everything is unpacked aside and then moved, so a kill leaves no half-filled folder. No file is overwritten."""
    receipt = read_receipt(folder)
    with tempfile.TemporaryDirectory(prefix=".unpacking", dir=folder) as scratch:
        for path in paths:
            try:
                with zipfile.ZipFile(path) as archive:
                    members = _safe_members(archive, path)
                    archive.extractall(Path(scratch, into), members)
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
                raise UserError(f"{path}: cannot unpack this zip ({error}). Replace it.") from error
            if official:
                receipt |= {Path(into, m.filename).as_posix(): [m.file_size, m.CRC] for m in members}
        _move_new(Path(scratch), folder)
    if official:
        with replacing(folder / RECEIPT) as file:
            file.write_text(json.dumps(receipt))


def read_receipt(folder: Path) -> dict[str, list[int]]:
    return json.loads((folder / RECEIPT).read_text()) if (folder / RECEIPT).exists() else {}


def _safe_members(archive: zipfile.ZipFile, path: Path) -> list[zipfile.ZipInfo]:
    members = archive.infolist()
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
        raise UserError(f"{path} unpacks to more than the limit of {MAX_FILES:,} files or {MAX_ARCHIVE_BYTES:,} bytes.")
    for member in members:
        parts = member.filename.replace("\\", "/").split("/")
        if ".." in parts or not parts[0]:
            raise UserError(f"{path}: the entry '{member.filename}' points outside the folder. Nothing was unpacked.")
    return [member for member in members if not member.is_dir() and not is_clutter(member.filename.removeprefix("./"))]


def _move_new(source: Path, target: Path) -> None:
    for child in source.iterdir():
        if not (target / child.name).exists():
            shutil.move(child, target / child.name)
        elif child.is_dir():
            _move_new(child, target / child.name)
