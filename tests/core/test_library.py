import numpy as np
import pytest
import spectral
from helpers import NAMES, WAVELENGTHS, curves, stripe_regions, stripes

import napari_heritage as nh


def test_regions_give_every_valid_pixel_with_its_class_and_group():
    cube, _ = stripes()
    cube.stored[0, 1, 5], cube.stored[..., 9] = np.nan, np.nan
    library = nh.Library.from_regions(cube, stripe_regions(group="flat"))
    assert library.classes == NAMES
    assert np.bincount(library.targets).tolist() == [47, 48, 48]
    assert set(library.origins.group) == {"flat"}
    np.testing.assert_array_equal(
        library.spectra, cube.stored[library.origins.line, library.origins.sample]
    )


def test_a_class_without_a_valid_pixel_is_an_error():
    cube, _ = stripes()
    cube.stored[:, :10] = 0
    with pytest.raises(nh.InputError, match="'azurite' is empty"):
        nh.Library.from_regions(cube, stripe_regions())


def test_classes_keep_the_order_of_first_appearance():
    library = nh.Library(np.eye(3), ["z", "a", "z"])
    assert (library.classes, library.targets.tolist()) == (["z", "a"], [0, 1, 0])
    assert library[1:].classes == ["z", "a"]


def test_resampling_to_wider_bands_agrees_with_spectral_python():
    fine, coarse = np.arange(350.0, 1051), np.arange(420.0, 990, 10)
    ours = nh.Library(curves(fine), NAMES, fine).resampled(coarse).spectra
    theirs = [spectral.BandResampler(fine, coarse)(curve) for curve in curves(fine)]
    np.testing.assert_allclose(ours, theirs, atol=0.002)


def test_resampling_interpolates_but_never_extrapolates():
    library = nh.Library(curves(WAVELENGTHS[::-1]), NAMES, WAVELENGTHS[::-1])
    target = np.arange(380.0, 1021, 5)
    inside = (target >= 400) & (target <= 1000)
    spectra = library.resampled(target).spectra
    assert np.isnan(spectra[:, ~inside]).all()
    expected = np.interp(target[inside], WAVELENGTHS, curves()[0])
    np.testing.assert_allclose(spectra[0, inside], expected, atol=1e-3)
    with pytest.raises(nh.InputError, match="overlap too little"):
        library.resampled(np.arange(950.0, 2500, 5))


def test_merging_joins_equal_names_and_keeps_colours_distinct():
    other = np.arange(390.0, 1011, 2)
    first = nh.Library(curves()[:2], NAMES[:2], WAVELENGTHS)
    merged = first.merge(nh.Library(curves(other)[[2, 0]], ["ochre", "azurite"], other))
    assert merged.classes == NAMES
    assert len(set(merged.colours.values())) == 3
    np.testing.assert_allclose(merged.spectra, curves()[[0, 1, 2, 0]], atol=0.005)
    with pytest.raises(nh.InputError, match="percent"):
        first.merge(first.scaled(100))
