import numpy as np
from helpers import NAMES, curves
from scipy import stats

import napari_heritage as nh


def test_statistics_agree_with_scipy(random):
    spectra = curves()[:, None] + random.normal(0, 0.01, (3, 50, 40))
    found = nh.statistics(nh.Library(spectra.reshape(-1, 40), np.repeat(NAMES, 50)))
    means = spectra.mean(axis=1)
    power = np.abs(np.fft.rfft(means)) ** 2
    flatness = stats.gmean(power, axis=1) / power.mean(axis=1)
    expected = [[50] * 3, means.mean(1), np.median(means, 1), means.std(1), flatness]
    np.testing.assert_allclose(found.table.T, expected, 1e-3)
    np.testing.assert_allclose(found.spreads, spectra.std(axis=1), 1e-3)
    np.testing.assert_allclose(found.pearson, np.corrcoef(means), atol=1e-5)
    sid = stats.entropy(means[0], means[1]) + stats.entropy(means[1], means[0])
    np.testing.assert_allclose(found.sid.iloc[0, 1], sid, 1e-4)
    assert not found.notes


def test_alike_classes_are_named():
    azurite, _, ochre = curves()
    library = nh.Library([azurite, azurite + 0.001, ochre, ochre / 5], ["a", "b", "light", "dark"])
    same, brightness = nh.statistics(library).notes
    assert same.startswith("'a' and 'b' are too alike")
    assert brightness.startswith("'light' and 'dark' differ mainly in brightness")
