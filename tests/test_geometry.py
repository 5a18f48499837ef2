import numpy as np
import pytest
import shapely
import torch
from helpers import arc, box, iou, star, turned

from curvebench.common import rbox
from curvebench.common.geometry import (
    area,
    min_area_rectangle,
    offsets,
    repair,
    shrink_distance,
    signed_area,
    thickness,
)
from curvebench.common.raster import centers, fill, paint, to_border
from curvebench.common.regions import MAX_REGIONS, components, outline
from curvebench.common.ribbon import long_sides

SEEDS = range(20)


@pytest.mark.parametrize("seed", SEEDS)
def test_filling_takes_the_cells_whose_centres_are_inside(seed):
    random = np.random.default_rng(seed)
    polygon, painted = star(random, random.uniform(-10, 70, 2)), np.zeros((60, 64), bool)
    paint(painted, polygon, True)
    rows, columns = np.mgrid[:60, :64] + 0.5
    assert (painted == shapely.contains_xy(shapely.Polygon(polygon), columns, rows)).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_border_vectors_reach_the_nearest_border_point(seed):
    polygon = star(np.random.default_rng(seed))
    points = centers(*fill(polygon, (100, 100)))
    vectors, ring = to_border(points, polygon), shapely.LinearRing(polygon)
    assert np.hypot(*vectors.T) == pytest.approx(shapely.distance(shapely.points(points), ring), abs=1e-6)
    assert shapely.distance(shapely.points(points + vectors), ring).max() < 1e-6


@pytest.mark.parametrize("seed", SEEDS)
def test_repair_gives_a_simple_clockwise_outline(seed):
    repaired = repair(np.random.default_rng(seed).integers(0, 8, (9, 2)).astype(float))
    assert shapely.Polygon(repaired).is_valid
    assert signed_area(repaired) > 0


def test_a_bow_tie_becomes_its_larger_loop_and_a_line_nothing():
    assert area(repair(np.array([[0, 0], [30, 10], [30, 0], [0, 20]], float))) == pytest.approx(200)
    assert repair(np.array([[0, 0], [1, 1], [2, 2]], float)) is None
    assert repair(np.array([[3.0, 4.0]])) is None


def test_shrinking_follows_the_papers_formula():
    word = box(0, 0, 100, 20)
    assert shrink_distance(word, 0.5) == pytest.approx(2000 * 0.75 / 240)
    assert area(offsets(word, [-6.25])[0]) == pytest.approx(87.5 * 7.5)
    assert thickness(word) == pytest.approx(20)


def test_offsets_keep_the_largest_piece_fill_holes_and_may_leave_nothing():
    dumbbell = shapely.union_all([shapely.box(0, 0, 20, 20), shapely.box(0, 9, 60, 11), shapely.box(40, -5, 70, 25)])
    piece, nothing = offsets(shapely.get_coordinates(dumbbell)[:-1], [-3, -20])
    assert iou(piece, box(43, -2, 67, 22)) > 0.99
    assert nothing is None
    (closed,) = offsets(arc(0, 0, 30, 6, 6.2, 60), [4])
    assert area(closed) == pytest.approx(np.pi * 37**2, rel=0.02)


@pytest.mark.parametrize("seed", SEEDS)
def test_long_sides_ignore_winding_and_first_vertex(seed):
    random = np.random.default_rng(seed)
    word = arc(0, 0, 80, 20, random.uniform(0.6, 3.5), points=9)
    renumbered = np.roll(word[:: random.choice([-1, 1])], random.integers(18), axis=0)
    one, other = long_sides(renumbered, 8)
    middle = (one + other) / 2
    assert np.hypot(*middle.T) == pytest.approx(80, abs=2.5)
    assert np.hypot(*(one - other).T) == pytest.approx(20, abs=1.5)
    assert middle[0, 0] < middle[-1, 0]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_outline_gives_back_the_polygon_that_was_filled(seed):
    polygon = star(np.random.default_rng(seed), radius=45)
    assert iou(repair(outline(*fill(polygon, (100, 100)))), polygon) > 0.93


def test_components_keep_only_the_largest_on_noise():
    mask = np.zeros((200, 200), bool)
    mask[::2, ::2] = mask[190:, 190:] = True
    labels = components(mask)
    assert labels.max() == MAX_REGIONS
    assert labels[195, 195] > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_rbox_geometry_is_inverted_by_its_corners(seed):
    random = np.random.default_rng(seed)
    rectangle = min_area_rectangle(turned(box(20, 40, 80, 55), random.uniform(-np.pi, np.pi)))
    points = centers(*fill(rectangle, (100, 100)))
    geometry = rbox.rbox_geometry(points, rectangle)
    assert abs(geometry[4, 0]) <= np.pi / 4 + 1e-6
    assert np.abs(rbox.rbox_corners(points, geometry) - rectangle).max() < 1e-3


def test_east_shrinks_by_three_tenths_of_the_short_edge():
    assert rbox.shrink_quadrilateral(box(0, 0, 100, 20)) == pytest.approx(box(6, 6, 94, 14))


def test_rbox_losses_are_the_papers():
    predicted, true = (torch.tensor(values)[None, :, None] for values in ([5, 10, 5, 10, 0.5], [5.0, 30, 5, 10, 0]))
    overlap, angle = rbox.rbox_losses(predicted, true)
    assert overlap.item() == pytest.approx(np.log(2), abs=1e-3)
    assert angle.item() == pytest.approx(10 * (1 - np.cos(0.5)), abs=1e-5)
