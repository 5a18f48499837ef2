"""Reading image files as 8-bit RGB."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from curvebench.common.annotations import Array, Size
from curvebench.common.errors import UserError

QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap height and width


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:  # Pillow's SyntaxError is a broken PNG
        raise UserError(f"{path}: cannot read this image ({error}). Replace or remove it.") from error


def read_image(path: Path, as_viewed: bool = False) -> Array:
    """`(height, width, 3)` uint8. The EXIF rotation is applied only if `as_viewed`."""
    with opened(path) as stored:
        return as_rgb(stored, as_viewed)


def as_rgb(stored: Image.Image, as_viewed: bool) -> Array:
    image = ImageOps.exif_transpose(stored) if as_viewed else stored
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey at 255 instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def image_size(path: Path, as_viewed: bool = False) -> Size:
    """The size that `read_image` would give, from the header alone."""
    with opened(path) as image:
        turned = as_viewed and image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
        return (image.width, image.height) if turned else (image.height, image.width)
