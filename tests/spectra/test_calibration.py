import numpy as np
import pytest
from helpers import box, write_envi
from hypothesis import given
from hypothesis import strategies as st

import napari_heritage as nh

BANDS = np.linspace(400, 1000, 12)


def counts(random, low, high, lines):
    return random.integers(low, high, (lines, 40, 12)).astype(np.uint16)


@given(seed=st.integers(0, 99), average=st.sampled_from(["auto", "overall"]))
def test_files_follow_the_formula(seed, average):
    random = np.random.default_rng(seed)
    scene, white, dark = (
        counts(random, 50, 3000, 6),
        counts(random, 3000, 4000, 5),
        counts(random, 90, 110, 4),
    )
    axes = (0, 1) if average == "overall" else 0
    expected = 0.98 * (scene - dark.mean(axes)) / (white.mean(axes) - dark.mean(axes))
    cube = nh.calibrate(nh.Cube(scene), nh.Cube(white), dark, reflectance=0.98, average=average)
    np.testing.assert_allclose(np.asarray(cube), expected, atol=1e-6)
    assert cube.stored is scene


def test_exposures_and_the_whites_own_dark_are_used(tmp_path):
    def scan(name, value, tint):
        values = np.full((3, 4, 12), value, np.uint16)
        return nh.read_cube(write_envi(tmp_path / f"{name}.hdr", values, BANDS, tint=tint))

    scene, white = scan("scene", 2200, 20), scan("white", 2100, 10)
    cube = nh.calibrate(scene, white, scan("dark", 200, 20), white_dark=scan("other", 100, 10))
    np.testing.assert_allclose(np.asarray(cube), 0.5, 1e-6)


@pytest.mark.parametrize(
    ("top", "options"), [(4095, {}), (65535, {}), (3900, {"saturation": 3900})]
)
def test_saturated_and_unusable_pixels_get_no_class(top, options, random):
    scene, white = counts(random, 200, 3000, 6), counts(random, 3000, 3800, 4)
    scene[1, 2, 3], white[:, 5, 0], white[:, 7] = top, top, 100
    cube = nh.calibrate(nh.Cube(scene), white, 100, **options)
    expected = np.zeros((6, 40), bool)
    expected[1, 2] = expected[:, 5] = expected[:, 7] = True
    result = nh.classify(cube, nh.train(nh.Library(np.full(12, 0.5), ["grey"]), nh.Matcher("ed")))
    np.testing.assert_array_equal(result.labels == 0, expected)


def test_a_band_without_reference_is_left_out_and_spoils_no_pixel(random):
    white = counts(random, 3000, 3800, 4)
    white[:, ::2, 11] = 90
    cube = nh.calibrate(nh.Cube(counts(random, 200, 3000, 6)), white, 100)
    assert np.flatnonzero(cube.bad_bands).tolist() == [11]
    assert nh.classify(
        cube, nh.train(nh.Library(np.full(12, 0.5), ["a"]), nh.Matcher())
    ).labels.all()


@pytest.mark.parametrize("transposed", [False, True])
def test_a_target_that_spans_the_scene_follows_the_light(transposed, random):
    truth = random.uniform(0.1, 0.9, (20, 20, 12))
    truth[:, :3] = 0.9
    scene = truth * np.linspace(1000, 2000, 20)[:, None, None] * np.linspace(1, 2, 12)
    target = box("panel", 0, 0, 2, 19) if transposed else box("panel", 0, 0, 19, 2)
    axes = (1, 0, 2) if transposed else (0, 1, 2)
    cube = nh.calibrate(nh.Cube(scene.transpose(axes)), nh.Regions([target]), reflectance=0.9)
    np.testing.assert_allclose(np.asarray(cube), truth.transpose(axes), 1e-5)


@pytest.mark.parametrize(
    "reflectance", [None, [0.12, 0.99, 0.5], {"12 %": 0.12, "99%": 0.99, "50 %": 0.5}]
)
def test_several_steps_need_no_dark_and_survive_a_saturated_one(reflectance, random):
    truth = random.uniform(0.1, 0.6, (8, 12, 12))
    truth[:2] = np.repeat([0.5, 0.99, 0.12], 4)[:, None]
    scene = np.minimum(truth * np.linspace(3000, 5000, 12) + 150, 4095).round().astype(np.uint16)
    steps = nh.Regions(
        box(name, 0, 4 * i, 1, 4 * i + 3) for i, name in enumerate(["50 %", "99%", "12 %"])
    )
    cube = nh.calibrate(nh.Cube(scene), steps, reflectance=reflectance)
    np.testing.assert_allclose(cube[2:], truth[2:], atol=5e-4)


@pytest.mark.parametrize(
    ("name", "options", "divisor"),
    [
        ("R50.txt", {"delimiter": ","}, 1),
        ("R55_SiSu.txt", {"delimiter": ","}, 100),
        ("Spectralon_Num4.txt", {}, 1),
    ],
)
def test_real_certificates(data, name, options, divisor):
    path = data / "white-references" / name
    table = np.loadtxt(path, **options)
    cube = nh.Cube(np.ones((2, 2, 12)), BANDS)
    found = nh.calibrate(cube, cube, reflectance=nh.read_library(path))[0, 0]
    np.testing.assert_allclose(found, np.interp(BANDS, *table.T[:2]) / divisor, atol=0.003)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"white": np.ones((2, 4, 5))}, "5 bands"),
        ({"white": np.ones((2, 9, 12))}, "9 samples"),
        ({"white": nh.Cube(np.ones((2, 4, 12)), BANDS + 50)}, "wavelengths"),
        ({"white": 100, "dark": 3000}, "swapped"),
        ({"white": 3000, "reflectance": 99}, "percent"),
        ({"white": 3000, "average": "row"}, "choose one of"),
    ],
)
def test_bad_references_are_refused(arguments, cause):
    with pytest.raises(nh.InputError, match=cause):
        nh.calibrate(nh.Cube(np.ones((3, 4, 12)), BANDS), **arguments)
