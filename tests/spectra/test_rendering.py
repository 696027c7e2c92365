import numpy as np
import pytest

import napari_heritage as nh
from napari_heritage.spectra.rendering import import_colour


@pytest.mark.filterwarnings("ignore::Warning:colour")
@pytest.mark.parametrize("wavelengths", [np.linspace(400, 1000, 186), np.arange(730.0, 379, -10)])
def test_the_colorchecker_looks_as_colour_science_renders_it(wavelengths):
    colour = import_colour()
    patches = list(colour.SDS_COLOURCHECKERS["BabelColor Average"].values())
    xyz = [
        colour.sd_to_XYZ(each, illuminant=colour.SDS_ILLUMINANTS["D65"]) / 100 for each in patches
    ]
    expected = colour.XYZ_to_sRGB(np.array(xyz)).clip(0, 1) * 255
    spectra = [np.interp(wavelengths, each.wavelengths, each.values) for each in patches]
    np.testing.assert_allclose(nh.render(nh.Cube([spectra], wavelengths))[0], expected, atol=3)


def test_infrared_is_false_colour_with_long_waves_red():
    values = np.zeros((1, 200, 20))
    values[0, :100, 10:] = values[0, 100:, :10] = 1
    values[0, 0] = np.nan
    picture = nh.render(nh.Cube(values, np.linspace(1000, 2500, 20)))
    assert picture[0, [0, 1, -1]].tolist() == [[0, 0, 0], [255, 255, 0], [0, 0, 255]]
