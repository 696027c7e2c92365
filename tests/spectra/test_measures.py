import os
import subprocess
import sys

import numpy as np
import pytest
import spectral
from hypothesis import given
from hypothesis import strategies as st

import napari_heritage as nh


def plain(x, r, measure, form):
    """The paper's formulas for one pair, in float64."""
    cosine = x @ r / np.linalg.norm(x) / np.linalg.norm(r)
    pearson = np.corrcoef(x, r)[0, 1]
    sam, scm = np.arccos(np.clip([cosine, pearson], -1, 1))
    p, q = (np.maximum(each, 1e-6 * each.max()) for each in (x, r))
    p, q = p / p.sum(), q / q.sum()
    sid = np.sum(p * np.log(p / q) + q * np.log(q / p))
    variance = (x.var() + r.var()) / 2
    bhattacharyya = (x.mean() - r.mean()) ** 2 / variance / 8 + np.log(
        variance / x.std() / r.std()
    ) / 2

    def hybrid(factor, angle):
        return factor * getattr(np, form)(angle) if angle < np.pi / 2 else np.inf

    return {
        "ed": np.linalg.norm(x - r),
        "sam": sam,
        "scm": scm,
        "sid": sid,
        "sss": np.sqrt(np.mean((x - r) ** 2) + (1 - max(pearson, 0) ** 2) ** 2),
        "sidsam": hybrid(sid, sam),
        "sidscm": hybrid(sid, scm),
        "jmsam": hybrid(2 * (1 - np.exp(-bhattacharyya)), sam),
    }[measure]


@pytest.mark.parametrize("measure", nh.MEASURES)
@given(
    seed=st.integers(0, 9999),
    bands=st.integers(4, 200),
    sizes=st.tuples(st.integers(1, 40), st.integers(1, 6)),
    closeness=st.sampled_from([1, 0.03, 1e-3]),
    scale=st.sampled_from([1, 1e-3, 4000]),
    form=st.sampled_from(["tan", "sin"]),
    order=st.sampled_from("CF"),
)
def test_measures_agree_with_float64(measure, seed, bands, sizes, closeness, scale, form, order):
    random = np.random.default_rng(seed)
    references = random.uniform(0.05, 1, (sizes[1], bands))
    pixels = references[0] + closeness * random.uniform(-0.3, 0.6, (sizes[0], bands))
    pixels, references = (
        np.array(each * scale, np.float32, order=order) for each in (pixels, references)
    )
    expected = np.array(
        [
            [plain(x, r, measure, form) for r in references.astype(float)]
            for x in pixels.astype(float)
        ]
    )
    found = nh.distances(pixels, references, measure, form=form)
    np.testing.assert_allclose(found, expected, rtol=5e-3, atol=1e-12)


@pytest.mark.parametrize("measure", nh.MEASURES)
def test_a_spectrum_is_at_no_distance_from_itself(measure, random):
    spectra = random.uniform(0.1, 1, (40, 186))
    assert not np.diag(nh.distances(spectra, spectra, measure)).any()


def test_angles_agree_with_spectral_python(random):
    cube, references = random.random((6, 7, 50)), random.random((4, 50))
    expected = spectral.spectral_angles(cube, references).reshape(-1, 4)
    np.testing.assert_allclose(nh.distances(cube.reshape(-1, 50), references), expected, 1e-5)


@pytest.mark.parametrize(
    "method", [nh.Matcher("sss"), *(nh.Matcher("sidscm", form=f) for f in ("tan", "sin"))]
)
def test_an_anticorrelated_spectrum_never_wins(method):
    ramp = np.linspace(0.4, 0.6, 20)
    library = nh.Library([ramp[::-1], ramp + 0.1 * np.sin(np.arange(20))], ["mirror", "rough"])
    assert nh.classify(nh.Cube(ramp[None, None]), nh.train(library, method)).labels.item() == 2


def test_a_constant_spectrum_has_no_correlation():
    assert np.isnan(nh.distances(np.full(30, 0.3), np.arange(30.0), "scm")).all()


def test_the_kernels_hold_without_wide_vector_units(tmp_path):
    generic = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:napari",
        "-p",
        "no:pytest-qt",
        __file__,
        "-k",
        "float64",
    ]
    run = subprocess.run(command, env=os.environ | generic, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
