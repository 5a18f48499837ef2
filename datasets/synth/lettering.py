"""Made-up words, set in matplotlib's fonts and bent along arcs."""

import string
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from curvebench.common.annotations import Array, Polygon

FONTS = (
    "DejaVuSans",
    "DejaVuSans-Bold",
    "DejaVuSans-BoldOblique",
    "DejaVuSansMono-Bold",
    "DejaVuSerif",
    "DejaVuSerif-Bold",
    "STIXGeneralBol",
    "STIXGeneralBolIta",
)
FONT_SIZE = 40
MARGIN = 4  # pixels of the strip between the ink and the label's outline
VOWELS = "aeiou"
CONSONANTS = "".join(letter for letter in string.ascii_lowercase if letter not in VOWELS)
ARC_POINTS = 7


def made_up_word(random: np.random.Generator) -> str:
    """Pronounceable but random, so that a recogniser has no vocabulary to memorise. One in ten is a number."""
    if random.random() < 0.1:
        return str(random.integers(10, 10 ** random.integers(2, 6)))
    start, length = random.integers(2), random.integers(3, 9)
    alphabets = [(CONSONANTS, VOWELS)[(start + i) % 2] for i in range(length)]
    word = "".join(alphabet[random.integers(len(alphabet))] for alphabet in alphabets)
    return (word.upper(), word.upper(), word.title(), word)[random.integers(4)]


@cache
def _glyph(font: str, character: str) -> Array:
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf")
    face = ImageFont.truetype(path, FONT_SIZE, layout_engine=ImageFont.Layout.BASIC)
    left, _, right, _ = face.getbbox(character)
    tile = Image.new("L", (int(right - left), 2 * FONT_SIZE))
    ImageDraw.Draw(tile).text((-left, 1.3 * FONT_SIZE), character, 255, face, anchor="ls")
    return np.asarray(tile)


def typeset(text: str, font: str, spacing: int) -> tuple[Array, Array]:
    """A straight strip of ink in [0, 255], and each character's `(4, 2)` box on it."""
    tiles = [np.pad(_glyph(font, character), ((0, 0), (0, spacing))) for character in text]
    strip, starts = np.hstack(tiles), np.cumsum([0, *(tile.shape[1] for tile in tiles)])
    x, y, width, height = cv2.boundingRect(strip)
    inks = np.array([cv2.boundingRect(tile) for tile in tiles], float)
    origins = np.column_stack([inks[:, 0] + starts[:-1] - x, inks[:, 1] - y]) + MARGIN
    boxes = origins[:, None] + inks[:, None, 2:] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    return np.pad(strip[y : y + height, x : x + width], MARGIN), boxes


@dataclass(frozen=True)
class Placement:
    """Lays a strip on the image, its middle at `center` and its centre line on an arc. Points are complex numbers."""

    strip: Array
    center: complex
    height: float
    angle: float
    bend: float
    """The angle that the whole arc subtends; 0 is straight."""

    @property
    def scale(self) -> float:
        return self.height / self.strip.shape[0]

    @property
    def width(self) -> float:
        return self.scale * self.strip.shape[1]

    def to_image(self, points: Array) -> Array:
        local = points @ np.array([1, 1j]) * self.scale - complex(self.width, self.height) / 2
        if self.bend:
            radius = self.width / self.bend
            local = 1j * radius + 1j * (local.imag - radius) * np.exp(1j * local.real / radius)
        placed = local * np.exp(1j * self.angle) + self.center
        return np.stack([placed.real, placed.imag], axis=-1)

    def outline(self) -> Polygon:
        rows, columns = self.strip.shape
        xs = np.linspace(0, columns, ARC_POINTS if self.bend else 2)
        return self.to_image(np.array([*((x, 0) for x in xs), *((x, rows) for x in xs[::-1])]))

    def ink(self, window: tuple[slice, slice]) -> Array:
        """Coverage in [0, 1] of the image's pixels in a window."""
        rows, columns = np.ogrid[window]
        local = (columns + 0.5 + 1j * (rows + 0.5) - self.center) * np.exp(-1j * self.angle)
        if self.bend:
            radius = self.width / self.bend
            polar = 1 + 1j * local / radius
            local = radius * np.angle(polar) + 1j * radius * (1 - np.abs(polar))
        size = max(round(self.width), 1), max(round(self.height), 1)
        small = cv2.resize(self.strip, size, interpolation=cv2.INTER_AREA)
        xs, ys = (local.real / self.width + 0.5) * size[0] - 0.5, (local.imag / self.height + 0.5) * size[1] - 0.5
        return cv2.remap(small, xs.astype(np.float32), ys.astype(np.float32), cv2.INTER_LINEAR) / np.float32(255)
