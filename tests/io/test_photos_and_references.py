import numpy as np
import pytest
import rawpy
import tifffile

import napari_heritage as nh
from napari_heritage.camera.charts import as_chart
from napari_heritage.spectra.colorimetry import to_lab


@pytest.fixture
def folder(data):
    return data.parent / "colour"


def test_every_real_reference_lies_as_the_built_in_chart_does(folder):
    patterns = ("xrite/*.txt", "dcamprof/*.cie", "argyll/*.cie")
    files = [file for pattern in patterns for file in folder.glob(pattern)]
    assert len(files) == 10
    for file in files:
        chart = as_chart(nh.read_reference(file))
        known = as_chart("SG" if len(chart.names) == 140 else "Classic")
        expected = known.xyz[chart.positions @ (known.shape[1], 1)]
        assert (
            np.linalg.norm(
                to_lab(chart.xyz, chart.white) - to_lab(expected, known.white), axis=1
            ).mean()
            < 3.5
        )


def test_spectra_give_the_files_own_values_and_follow_the_illuminant(folder, tmp_path):
    text = (folder / "dcamprof/cc24_ref-new.cie").read_text()
    (tmp_path / "a.cie").write_text(text.replace("SPEC_", "OTHER_"))
    own, rendered = (
        nh.read_reference(tmp_path / "a.cie"),
        nh.read_reference(folder / "dcamprof/cc24_ref-new.cie"),
    )
    # The file's own XYZ are all 5 % above what its spectra give.
    np.testing.assert_allclose(1.05 * rendered.xyz, own.xyz, atol=0.002)
    tungsten = nh.read_reference(folder / "dcamprof/cc24_ref-new.cie", illuminant="A", observer=10)
    np.testing.assert_allclose(tungsten.white, [1.1114, 1, 0.352], atol=2e-3)
    cxf = nh.read_reference(folder / "cxf/sample.cxf")
    np.testing.assert_allclose(
        to_lab(cxf.xyz, cxf.white)[1], [47.83558, 63.29078, 36.27213], atol=0.5
    )


def test_other_files_load_or_say_why_not(folder):
    for file in [
        *folder.glob("argyll/*.[ct][hi][t2]"),
        *folder.glob("dcamprof/*.json"),
        *folder.glob("qiu/*.mat"),
    ]:
        with pytest.raises(nh.InputError, match=file.name):
            nh.read_reference(file)
    with pytest.raises(nh.InputError, match="several photos"):
        nh.read_patches(folder / "coolpi/tables/ND_ODS.csv")


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    rows = [f"{letter}{n};0,{n};0,2;0,3;{n}0,5;20;30" for letter in "AB" for n in (1, 2, 3)]
    (tmp_path / "a.csv").write_text(
        "\n".join(
            ["Illuminant: D65", "Patch;R;G;B;X;Y;Z", ";-;-;-;%;%;%", *rows, "Total;1;1;1;1;1;1"]
        )
    )
    patches = nh.read_patches(tmp_path / "a.csv")
    np.testing.assert_allclose(
        [patches.rgb[1], patches.xyz[1], patches.white],
        [[0.2, 0.2, 0.3], [0.205, 0.2, 0.3], [0.9505, 1, 1.089]],
        atol=1e-3,
    )
    assert len(patches) == 6
    assert patches.positions[5].tolist() == [1, 2]
    with pytest.raises(nh.InputError, match="for D65, not D50"):
        nh.read_patches(tmp_path / "a.csv", illuminant="D50")


def test_the_real_raw_photo_and_broken_ones(folder, tmp_path):
    photo = nh.read_photo(folder / "tinydng/colorchart.dng")
    assert photo.shape == (1156, 1734, 3)
    with rawpy.imread(str(folder / "tinydng/colorchart.dng")) as raw:
        greens = raw.raw_image_visible[920:940, 692:712][
            raw.raw_colors_visible[920:940, 692:712] % 2 == 1
        ].mean()
    assert photo[920:940, 692:712, 1].mean() == pytest.approx(
        (greens - 2056) / (15_000 - 2056), rel=0.01
    )
    whole = (folder / "tinydng/colorchart.dng").read_bytes()
    for content, cause in (
        (whole[: len(whole) // 2], "truncated"),
        (b"x" * 99_999, "no raw photo"),
    ):
        (tmp_path / "a.dng").write_bytes(content)
        with pytest.raises(nh.InputError, match=cause):
            nh.read_photo(tmp_path / "a.dng")
    with pytest.raises(nh.InputError, match="not linear"):
        nh.read_photo(next(folder.glob("coolpi/photos/*.jpg")))


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_a_tiff_comes_upright(tmp_path, random, orientation, turns):
    values = random.integers(65535, size=(4, 6, 3), dtype="u2")
    tifffile.imwrite(
        tmp_path / "a.tif",
        values,
        photometric="rgb",
        compression="lzw",
        extratags=[(274, "H", 1, orientation)],
    )
    np.testing.assert_allclose(
        nh.read_photo(tmp_path / "a.tif"), np.rot90(values, turns) / 65535, rtol=1e-6
    )
