"""One synthetic scene: clutter, objects, and words on both."""

from dataclasses import replace

import cv2
import numpy as np
import shapely

from curvebench.common.annotations import Array, Thing, Word
from curvebench.datasets.synth.lettering import FONTS, Placement, made_up_word, typeset

SIDE = 384
HEIGHTS = (17, 44)
ILLEGIBLE_HEIGHTS = (7, 10)
MIN_CONTRAST = 70  # grey levels between ink and what lies under it
LUMA = np.array([0.299, 0.587, 0.114])
CARRIERS = ("sign", "badge", "banner")


def draw_scene(random: np.random.Generator) -> tuple[Array, list[Word], list[Thing]]:
    """An RGB image with its labels. Clutter takes its colours by the same rule as text, so colour cannot find text."""
    coarse = random.integers(0, 256, (*random.integers(2, 6, 2), 3), np.uint8)
    image = cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    for _ in range(random.integers(12, 28)):
        _clutter(image, random)
    words: list[Word] = []
    things, taken = [], shapely.Polygon()
    for _ in range(random.integers(8, 16)):
        illegible = random.random() < 0.06
        group = _group(random, illegible)
        outlines = [placement.outline() for _, placement, _ in group]
        hull = shapely.multipoints(np.concatenate(outlines)).convex_hull
        carrier = CARRIERS[random.integers(len(CARRIERS))] if random.random() < 0.4 else None
        footprint = _carrier_shape(carrier, hull, 0.4 * group[0][1].height) if carrier else hull.buffer(2, quad_segs=1)
        if not shapely.box(1, 1, SIDE - 1, SIDE - 1).contains(hull) or footprint.intersects(taken):
            continue
        taken = taken.union(footprint)
        if carrier:
            things.append(_draw_carrier(image, carrier, footprint, random))
        color = _contrasting(image, np.concatenate(outlines), random)
        for (text, placement, characters), outline in zip(group, outlines, strict=True):
            window = _window(outline)
            ink = placement.ink(window)[..., None]
            image[window] = image[window] * (1 - ink) + color * ink
            words.append(Word(outline, None if illegible else text, illegible, placement.to_image(characters)))
    blurred = cv2.GaussianBlur(image, (3, 3), random.uniform(0.3, 0.8))
    grain = random.integers(0, random.integers(2, 20), image.shape, np.uint8)
    return cv2.add(blurred, grain), words, things


def _group(random: np.random.Generator, illegible: bool) -> list[tuple[str, Placement, Array]]:
    """One word that is level, turned or curved, or a crowd of straight ones in close rows."""
    kind = random.choice(["level", "turned", "curved", "crowd"])
    font, spacing = FONTS[random.integers(len(FONTS))], int(random.integers(0, 5))
    height = np.exp(random.uniform(*np.log(ILLEGIBLE_HEIGHTS if illegible else HEIGHTS))) * (
        0.8 if kind == "crowd" else 1
    )
    angle = random.uniform(-1, 1) * (0.6 if kind == "turned" else 0.05 if kind == "level" else 0.3)
    center = complex(*random.uniform(0.1 * SIDE, 0.9 * SIDE, 2))
    rows, columns = (int(random.integers(2, 4)), int(random.integers(1, 3))) if kind == "crowd" else (1, 1)
    group = []
    for row in range(rows):
        x = -columns * 1.5 * height
        for _ in range(columns):
            text = made_up_word(random)
            strip, characters = typeset(text, font, spacing)
            placement = Placement(strip, center, height, angle, 0.0)
            if kind == "curved":
                bend = min(random.uniform(0.7, 2.2), 0.45 * placement.width / height)
                placement = replace(placement, bend=bend * random.choice([-1, 1]))
            elif kind == "crowd":
                shift = complex(x + placement.width / 2, (row - rows / 2) * 1.08 * height)
                placement = replace(placement, center=center + shift * np.exp(1j * angle))
                x += placement.width + 0.45 * height
            group.append((text, placement, characters))
    return group


def _window(points: Array) -> tuple[slice, slice]:
    (left, top), (right, bottom) = np.clip([points.min(axis=0) - 2, points.max(axis=0) + 3], 0, SIDE).astype(int)
    return slice(top, bottom), slice(left, right)


def _contrasting(image: Array, points: Array, random: np.random.Generator) -> Array:
    under = np.array(cv2.mean(image[_window(points)])[:3]) @ LUMA
    colors = random.integers(0, 256, (32, 3))
    return colors[np.argmax(np.abs(colors @ LUMA - under).clip(max=MIN_CONTRAST))]


def _clutter(image: Array, random: np.random.Generator) -> None:
    """A blob, a scribble, a row of rings or a fence: the last three have strokes as thin as letters'."""
    center, reach = random.uniform(0, SIDE, 2), random.uniform(10, 70)
    points = (center + random.uniform(-reach, reach, (random.integers(3, 7), 2))).astype(np.int32)
    color, stroke = (
        _contrasting(image, center + np.array([[-reach], [reach]]), random).tolist(),
        int(random.integers(1, 4)),
    )
    kind, size = random.integers(4), int(random.integers(4, 12))
    if kind == 0:
        cv2.fillPoly(image, [points], random.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    elif kind == 1:
        cv2.polylines(image, [points], False, color, stroke, cv2.LINE_AA)
    else:
        for x, y in np.linspace(points[0], points[1], random.integers(3, 8)).astype(int).tolist():
            if kind == 2:
                cv2.circle(image, (x, y), size, color, stroke, cv2.LINE_AA)
            else:
                cv2.line(image, (x, y - size), (x, y + size), color, stroke, cv2.LINE_AA)


def _carrier_shape(category: str, hull: shapely.Polygon, margin: float) -> shapely.Polygon:
    """A sign is a rectangle, a banner has cut corners, and a badge follows its words."""
    if category == "badge":
        return hull.buffer(margin, quad_segs=3)
    return hull.oriented_envelope.buffer(margin, join_style="mitre" if category == "sign" else "bevel")


def _draw_carrier(image: Array, category: str, shape: shapely.Polygon, random: np.random.Generator) -> Thing:
    outline = shapely.get_coordinates(shape).round().astype(np.int32)
    cv2.fillPoly(image, [outline], random.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    if category == "sign":
        cv2.polylines(image, [outline], True, _contrasting(image, outline, random).tolist(), 2, cv2.LINE_AA)
    return Thing(shapely.get_coordinates(shape.envelope)[:-1].clip(0, SIDE), category)
