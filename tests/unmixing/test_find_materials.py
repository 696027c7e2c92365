import numpy as np
from helpers import NAMES, WAVELENGTHS, curves
from scipy.io import loadmat

import napari_heritage as nh


def test_pure_corners_are_found_and_named_despite_specks_and_gaps(random):
    shares = random.dirichlet([3, 3, 3], (40, 40))
    for index in range(3):
        shares[10 * index + 5 : 10 * index + 9, 5:9] = np.eye(3)[index]
    values = shares @ curves() + random.normal(0, 0.003, (40, 40, 40))
    values[30, 30], values[20, 20, 7], values[:, -1] = 5, -3, np.nan
    found = nh.find_materials(
        nh.Cube(values, WAVELENGTHS), reference=nh.Library(curves(), NAMES, WAVELENGTHS)
    )
    assert sorted(found.matches["match 1"]) == sorted(NAMES)
    assert found.matches["angle 1"].max() < 0.01


def test_samsons_published_endmembers(data):
    files = [loadmat(path) for path in (data / "samson").glob("*.mat")]
    values, published = (next(file[key] for file in files if key in file).T for key in "VM")
    found = nh.find_materials(values.reshape(95, 95, 156, order="F"), 3)
    assert nh.distances(published, found.library.means().spectra).min(axis=1).max() < 0.15
