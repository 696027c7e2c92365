import numpy as np
import pytest
from helpers import NAMES, WAVELENGTHS, curves, stripe_regions, stripes
from sklearn.model_selection import GridSearchCV

import napari_heritage as nh

LIBRARY = nh.Library(curves(), NAMES, WAVELENGTHS)


def mapped(cube, library=LIBRARY, *arguments, **settings):
    return nh.classify(cube, nh.train(library, nh.Matcher(*arguments, **settings)))


@pytest.mark.parametrize("measure", nh.MEASURES)
def test_default_thresholds_keep_known_paint_and_reject_the_rest(measure):
    cube, labels = stripes()
    library = nh.Library.from_regions(cube, stripe_regions())
    cube.stored[10, 0] = 0.4 + 0.3 * np.sin(np.arange(40) / 3)
    cube.stored[11, 0, 3], cube.stored[12, 0, 3], cube.stored[13, 0] = np.nan, np.inf, 0
    labels[10:14, 0] = 0
    result = mapped(cube, library, measure)
    np.testing.assert_array_equal(result.labels, labels)
    assert np.isnan(result.score[11:14, 0]).all()
    assert not result.with_thresholds(np.inf).labels[11:14, 0].any()


def test_the_score_is_the_distance_to_the_nearest_class_mean():
    cube, _ = stripes(noise=0.2)
    library = nh.Library.from_regions(cube, stripe_regions())
    means = library.spectra.reshape(3, -1, 40).mean(axis=1)
    distances = np.linalg.norm(cube.stored[:, :, None] - means, axis=3)
    result = mapped(cube, library, "ed", threshold=np.inf)
    np.testing.assert_allclose(result.score, distances.min(axis=2), 1e-5)
    assert [match.name for match in result.matches(3, 4)] == [
        NAMES[i] for i in distances[3, 4].argsort()
    ]


def test_moving_thresholds_equals_classifying_with_them():
    cube, _ = stripes()
    result = mapped(cube)
    overall, own = float(np.median(result.score)), {"azurite": 0.0}
    moved = result.with_thresholds(overall, own)
    np.testing.assert_array_equal(
        moved.labels, mapped(cube, threshold=overall, class_thresholds=own).labels
    )
    np.testing.assert_array_equal(moved.labels > 0, (result.score <= overall) & (result.best > 1))
    assert moved.shares == {name: np.mean(moved.labels == i + 1) for i, name in enumerate(NAMES)}
    assert result.labels.all()
    assert mapped(cube, threshold="paper").thresholds.tolist() == [0.1] * 3


@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_a_band_that_is_bad_everywhere_spoils_no_pixel(value):
    cube, labels = stripes()
    cube.stored[..., 7] = value
    np.testing.assert_array_equal(mapped(cube, LIBRARY, "sid", threshold=0.01).labels, labels)


@pytest.mark.parametrize(
    "wavelengths", [WAVELENGTHS[::-1], np.linspace(380, 1100, 150), np.linspace(450, 800, 8)]
)
def test_a_library_is_resampled_to_the_cube(wavelengths):
    cube, labels = stripes(wavelengths)
    np.testing.assert_array_equal(mapped(cube, threshold=0.1).labels, labels)


def test_more_than_255_classes(random):
    spectra = random.random((400, 20))
    result = mapped(nh.Cube(spectra.reshape(20, 20, 20)), nh.Library(spectra, range(400)))
    assert result.labels.ravel().tolist() == list(range(1, 401))


@pytest.mark.parametrize(
    ("cube", "library", "settings", "cause"),
    [
        (stripes()[0], LIBRARY.scaled(100), {}, "library .* percent"),
        (stripes()[0].scaled(100), LIBRARY, {}, "'cube' .* percent"),
        (stripes()[0].scaled(4000), LIBRARY, {}, "calibrate"),
        (nh.Cube(np.ones((2, 2, 7))), LIBRARY, {}, "40 bands and 'cube' has 7"),
        (stripes(np.linspace(990, 2500, 30))[0], LIBRARY, {}, "overlap too little"),
        (nh.Cube(np.full((2, 2, 40), np.nan)), LIBRARY, {}, "no valid value"),
        (stripes()[0], LIBRARY, {"measure": "sad"}, "choose one of"),
        (stripes()[0], LIBRARY, {"threshold": -1}, "from 0 up"),
        (stripes()[0], LIBRARY, {"class_thresholds": {"teal": 1}}, "teal"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cube, library, settings, cause):
    with pytest.raises(nh.InputError, match=cause):
        mapped(cube, library, **settings)


def test_it_is_a_scikit_learn_estimator():
    cube, labels = stripes()
    search = GridSearchCV(nh.Matcher(), {"measure": ["ed", "sid"]})
    assert search.fit(cube.stored.reshape(-1, 40), labels.ravel() * 10).best_score_ == 1
