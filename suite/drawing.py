"""Labels and predictions drawn on their images."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from curvebench.common.annotations import Array, Detection, Polygon, Scene
from curvebench.common.files import replacing
from curvebench.common.images import read_image

Color = tuple[int, int, int]
TRUE, IGNORED, FOUND = (0, 230, 118), (170, 170, 170), (255, 64, 200)
TILE, COLUMNS = 480, 3
SUBPIXEL_BITS = 4


def draw(scene: Scene, outlines: Iterable[tuple[Polygon, Color]], long_side: int = TILE) -> Array:
    image = read_image(scene.path, scene.as_viewed)
    zoom = long_side / max(image.shape[:2])
    size = [max(round(side * zoom), 1) for side in image.shape[1::-1]]
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    for polygon, color in outlines:
        points = ((polygon * zoom - 0.5).clip(-1e5, 1e5) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(image, [points], True, color, 2, cv2.LINE_AA, SUBPIXEL_BITS)
    return image


def overlay(scene: Scene, detections: Sequence[Detection] = (), long_side: int = TILE) -> Array:
    """Labels in green, ignored regions in grey, detections in pink."""
    labels = [(word.polygon, IGNORED if word.ignored else TRUE) for word in scene.words]
    return draw(scene, labels + [(detection.polygon, FOUND) for detection in detections], long_side)


def contact_sheet(images: Sequence[Array], columns: int = COLUMNS) -> Array:
    height, width = np.max([image.shape[:2] for image in images], axis=0) + 4
    sheet = np.full((-(-len(images) // columns) * height, min(columns, len(images)) * width, 3), 255, np.uint8)
    for number, image in enumerate(images):
        top, left = number // columns * height, number % columns * width
        sheet[top : top + image.shape[0], left : left + image.shape[1]] = image
    return sheet


def save_picture(image: Array, path: Path) -> None:
    with replacing(path) as scratch:
        Image.fromarray(image).save(scratch, quality=88)
