import numpy as np

import napari_heritage as nh


def test_regions_and_truth_lie_on_their_paint(relief):
    regions = relief.regions.with_role("training") + relief.truth
    for region in regions:
        labels = relief.labels.ravel()[region.area.pixels(relief.cube.grid)]
        assert set(labels) == {relief.paints.names.index(region.name) + 1}
    assert {region.group for region in relief.truth} == {
        "flat",
        "2.5 mm",
        "5 mm",
        "10 mm",
        "shadow",
    }


def test_the_target_calibrates_the_counts(relief):
    calibrated = nh.calibrate(relief.raw, relief.regions)
    assert np.abs(np.asarray(calibrated) - np.asarray(relief.cube)).mean() < 0.004


def test_paints_have_their_pigments_features(relief):
    nm, spectra = (
        relief.paints.wavelengths,
        dict(zip(relief.paints.names, relief.paints.spectra, strict=True)),
    )
    assert 590 < nm[np.gradient(spectra["vermilion"]).argmax()] < 615
    assert 590 < nm[spectra["ultramarine deep"].argmin()] < 610
    assert 880 < nm[nm > 780][spectra["yellow ochre light"][nm > 780].argmin()] < 950
