import numpy as np
import pytest
from helpers import box, corners, stripes
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes

import napari_heritage as nh
from napari_heritage.core.areas import Outline
from napari_heritage.core.grid import Grid

GRID = Grid((24, 30))
CENTRES = np.argwhere(np.ones(GRID.shape))


@given(seed=st.integers(0, 999), kind=st.sampled_from(["rectangle", "ellipse", "polygon"]))
def test_outlines_hold_the_pixel_centres_inside_them(seed, kind):
    random = np.random.default_rng(seed)
    centre, axes = random.uniform(-3, 30, 2), random.uniform(-9, 9, (2, 2))
    vertices = (centre + np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) @ axes).round(2) + 0.003
    vertices[2] = vertices[1] + vertices[3] - vertices[0]
    turn = np.linspace(0, 2 * np.pi, 20_000)
    radii = np.array([vertices[1] - vertices[0], vertices[3] - vertices[0]]) / 2
    rim = vertices.mean(axis=0) + np.column_stack([np.cos(turn), np.sin(turn)]) @ radii
    inside = Path(rim if kind == "ellipse" else vertices).contains_points(CENTRES)
    assert Outline(kind, vertices).pixels(GRID).tolist() == np.flatnonzero(inside).tolist()


def test_a_line_is_one_pixel_wide_and_stops_at_the_edge():
    pixels = Outline("line", np.array([(2.0, -5), (2, 40)])).pixels(GRID)
    assert pixels.tolist() == list(range(60, 90))


@pytest.mark.parametrize("shapes_place", [{}, {"scale": (3, 3), "translate": (7, -2)}])
def test_shapes_land_on_the_same_pixels_wherever_the_layers_lie(shapes_place):
    cube, _ = stripes()
    viewer = ViewerModel()
    stack, _ = nh.show(cube, viewer)
    stack.scale, stack.translate, stack.rotate = (1, 0.5, 2), (0, 100, -40), 30
    shapes = viewer.add_shapes(ndim=2, features={"Class": []}, **shapes_place)
    world = [stack.data_to_world((0, *corner))[-2:] for corner in corners(1.6, 2.6, 4.4, 6.4)]
    shapes.add_polygons(np.array([shapes.world_to_data(corner) for corner in world]))
    shapes.features = {"Class": ["azurite"]}
    origins = nh.Library.from_regions(cube, nh.Regions.from_shapes(shapes)).origins
    assert (set(origins.line), set(origins.sample)) == ({2, 3, 4}, {3, 4, 5, 6})


def test_shapes_drawn_on_one_band_of_a_foreign_image_hold_for_the_cube():
    image = Image(np.ones((5, 24, 30)), scale=(1, 2, 2), translate=(0, 10, 10))
    drawn = np.column_stack([np.full(4, 3), corners(10, 10, 12, 14)])
    shapes = Shapes([drawn], features={"name": ["a"], "role": ["Ground truth"], "group": [None]})
    regions = nh.Regions.from_shapes(shapes, image)
    assert regions.pixels(GRID)[0].tolist() == [0, 1, 2, 30, 31, 32]
    assert (regions[0].role, regions[0].group) == ("truth", "")


def test_a_painted_layer_with_another_scale_is_resampled():
    painted = np.zeros((12, 15), int)
    painted[1, 2] = 4
    grid = Grid((24, 30), np.eye(3))
    layer = Labels(painted, scale=(2, 2), translate=(0.5, 0.5), metadata={"grid": grid})
    layer.features = {"index": [4], "name": ["ochre"]}
    regions = nh.Regions.from_painted(layer)
    assert regions.names == ["ochre"]
    assert regions.pixels(grid)[0].tolist() == [64, 65, 94, 95]


def test_each_patch_of_labels_is_a_region_in_the_order_of_the_names():
    regions = nh.Regions.from_labels([[2, 0, 1], [0, 0, 0], [1, 1, 0]], ["a", "b", "unused"])
    assert [(region.name, region.label) for region in regions] == [
        ("a", "R1"),
        ("a", "R2"),
        ("b", "R1"),
    ]
    assert [area.tolist() for area in regions.pixels(Grid((3, 3)))] == [[2], [6, 7], [0]]


def test_the_later_region_wins_an_overlap():
    first, second = nh.Regions([box("b", -0.1, 2, 0.1, 4), box("a", -0.1, 0, 0.1, 3)]).pixels(GRID)
    assert (first.tolist(), second.tolist()) == ([4], [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("regions", "cause"),
    [
        (lambda: nh.Regions([box("a", 50, 50, 60, 60)]), "R1 of 'a' is empty"),
        (lambda: nh.Regions([box("", 0, 0, 3, 3)]), "needs a class"),
        (lambda: nh.Regions([box("a", 0, 0, 3, 3, role="truth")]), "no training regions"),
        (lambda: nh.Regions([box("a", 1, 1, 2, 2), box("b", 0, 0, 3, 3)]), "covered"),
        (lambda: nh.Regions.from_labels(np.ones((5, 5)), ["a"]), "5 x 5 pixels"),
        (lambda: nh.Regions.from_labels(np.full((24, 30), 2), ["a"]), "contain 2"),
        (lambda: np.ones((24, 30)), "must be Regions"),
    ],
)
def test_bad_regions_are_refused(regions, cause):
    with pytest.raises(nh.InputError, match=cause):
        nh.Library.from_regions(stripes()[0], regions())
