import json

import numpy as np
import pytest
import tifffile
from helpers import NAMES, WAVELENGTHS, curves, stripe_regions, stripes, write_envi
from PIL import Image
from spectral.io import envi

import napari_heritage as nh
from napari_heritage.core.colours import lookup_table
from napari_heritage.io.files import replacing

AWKWARD = ["lead, white", "$\\oops{$", "_ochre"]


@pytest.fixture
def result():
    library = nh.Library(curves(), AWKWARD, WAVELENGTHS)
    return nh.classify(stripes()[0], nh.train(library, nh.Matcher()))


def test_an_envi_map_reads_in_spectral_python_and_back_as_regions(tmp_path, result):
    nh.write_map(result, tmp_path / "map.hdr")
    np.testing.assert_array_equal(envi.open(tmp_path / "map.hdr").read_band(0), stripes()[1])
    regions = nh.read_regions(tmp_path / "map.img")
    assert regions.colours == result.colours
    assert regions.names == AWKWARD


def test_a_tiff_map_keeps_labels_and_names(tmp_path, result):
    nh.write_map(result, tmp_path / "map.tif")
    with tifffile.TiffFile(tmp_path / "map.tif") as file:
        np.testing.assert_array_equal(file.asarray(), result.labels)
        assert file.shaped_metadata[0]["class names"][1:] == AWKWARD


def test_a_figure_shows_every_class(tmp_path, result):
    nh.write_map(result, tmp_path / "map.png")
    picture = np.asarray(Image.open(tmp_path / "map.png").convert("RGB"))
    for colour in lookup_table(list(result.colours.values()))[1:]:
        assert (picture == colour).all(axis=2).mean() > 0.1


@pytest.mark.parametrize("name", ["panel.hdr", "panel.img"])
def test_a_map_never_replaces_a_cube(tmp_path, result, name):
    header = write_envi(tmp_path / "panel.hdr", np.ones((2, 2, 3), "f4"))
    with pytest.raises(nh.InputError, match="another name"):
        nh.write_map(result, tmp_path / name)
    assert np.asarray(nh.read_cube(header)).sum() == 12


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    def fail():
        with replacing(tmp_path / "a.csv") as partial:
            partial.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "a.csv").write_text("whole")
    with pytest.raises(nh.InputError, match="No space"):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]


def test_regions_round_trip(tmp_path):
    cube, labels = stripes()
    regions = stripe_regions(group="é") + nh.Regions.from_labels(labels, NAMES, role="truth")
    nh.write_regions(regions, tmp_path / "a.json")
    for old, new in zip(regions, nh.read_regions(tmp_path / "a.json"), strict=True):
        assert (new.name, new.role, new.group, new.label) == (
            old.name,
            old.role,
            old.group,
            old.label,
        )
        assert new.colour == regions.colours[old.name]
        np.testing.assert_array_equal(new.area.pixels(cube.grid), old.area.pixels(cube.grid))


def test_version_1_regions_open_and_a_later_version_is_refused(tmp_path):
    texts = {"name": "a", "role": "truth", "group": "", "label": "R1", "colour": "#102030"}
    records = [
        texts | {"kind": "painted", "shape": [24, 30], "runs": [[3, 2]]},
        texts | {"kind": "line", "vertices": [[1, 0], [1, 1]]},
    ]
    document = {"format": "napari-heritage regions", "version": 1, "regions": records}
    path = tmp_path / "a.json"
    path.write_text(json.dumps(document))
    assert np.concatenate(nh.read_regions(path).pixels(stripes()[0].grid)).tolist() == [
        3,
        4,
        30,
        31,
    ]
    for text, cause in [
        (json.dumps(document | {"version": 2}), "version 2"),
        ('{"for', "damaged"),
        ("[]", "not a"),
    ]:
        path.write_text(text)
        with pytest.raises(nh.InputError, match=cause):
            nh.read_regions(path)
