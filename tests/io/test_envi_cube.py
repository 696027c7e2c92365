import json
import subprocess
import sys
import warnings

import numpy as np
import pytest
from helpers import write_envi
from hypothesis import given
from hypothesis import strategies as st
from spectral.io import envi

import napari_heritage as nh
from napari_heritage.io.envi_header import Header


def test_all_awkward_and_broken_cases(data, tmp_path):
    subprocess.run(
        [sys.executable, data.parents[1] / "tools/make_envi_cases.py", tmp_path], check=True
    )
    cases = json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))
    assert len(cases) >= 45
    for case in cases:
        if "error" in case:
            with pytest.raises(nh.InputError, match="(?i)" + "|".join(case["error"])):
                nh.read_cube(tmp_path / case["open"])
            continue
        cube = nh.read_cube(tmp_path / case["open"])
        np.testing.assert_allclose(
            cube, np.load(tmp_path / case["values"]), 1e-6, err_msg=case["name"]
        )
        if case["wavelengths_nm"] is None:
            assert cube.wavelengths is None
        else:
            np.testing.assert_allclose(cube.wavelengths, case["wavelengths_nm"], 1e-6)


def test_every_real_file_has_the_values_that_spectral_python_finds(data, tmp_path):
    read, refused = 0, []
    for path in sorted(data.rglob("*.hdr")):
        if Header(path).kind == "library":
            continue
        try:
            cube = nh.read_cube(path)
        except nh.InputError as error:
            refused.append((path.name[:9], "data file" in str(error)))
            continue
        # Spectral Python needs a byte order, and trips over text that is not ASCII.
        text = path.read_bytes().decode("ascii", "ignore")
        (tmp_path / "copy.hdr").write_text(
            text if "byte order" in text else f"{text}\nbyte order = 0\n"
        )
        with warnings.catch_warnings(action="ignore"):
            image = envi.open(tmp_path / "copy.hdr", cube.files[1])
        stored = np.array(image.open_memmap(), float)
        stored[stored == float(image.metadata.get("data ignore value", "nan"))] = np.nan
        np.testing.assert_allclose(cube, stored / image.scale_factor, 1e-6, err_msg=path.name)
        if cube.wavelengths is not None:
            assert 300 < cube.wavelengths.min() < cube.wavelengths.max() < 2600
        read += 1
    assert read >= 19
    assert refused == [("Auto017_h", True), ("HySpexNIR", True), ("Wells_rep", True)]


@given(
    shape=st.tuples(*[st.integers(1, 6)] * 3),
    interleave=st.sampled_from(["bsq", "bil", "bip"]),
    dtype=st.sampled_from(["u1", "i2", "u2", "i4", "f4", "f8"]),
)
def test_what_spectral_python_writes_reads_back(tmp_path_factory, shape, interleave, dtype):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    path = write_envi(tmp_path_factory.mktemp("envi") / "a.hdr", values, interleave=interleave)
    np.testing.assert_array_equal(nh.read_cube(path.with_suffix(".img")), values)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("data type = 4", "data type = 6", "complex"),
        ("lines = 2", "lines = -2", "'lines' as '-2'"),
        ("lines = 2\n", "", "lacks 'lines'"),
        ("lines = 2", "lines = 3", "truncated"),
        ("interleave = bil", "interleave = lib", "bsq, bil or bip"),
        ("ENVI\n", "", "does not start with 'ENVI'"),
        ("}", "", "cut off"),
        ("500.0", "green", "not a number"),
    ],
)
def test_a_broken_header_is_refused_with_its_cause(tmp_path, old, new, cause):
    path = write_envi(tmp_path / "a.hdr", np.ones((2, 3, 2), "f4"), [400, 500])
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(nh.InputError, match=cause):
        nh.read_cube(path)


def test_two_data_files_for_one_header_are_ambiguous(tmp_path):
    path = write_envi(tmp_path / "a.hdr", np.ones((2, 3, 2), "f4"))
    np.full(12, 7, "f4").tofile(tmp_path / "a.raw")
    with pytest.raises(nh.InputError, match="several data files"):
        nh.read_cube(path)
    assert nh.read_cube(tmp_path / "a.raw")[0, 0, 0] == 7


def test_surplus_data_is_warned_about(tmp_path):
    path = write_envi(tmp_path / "a.hdr", np.ones((2, 3, 2), "f4"))
    path.write_text(path.read_text().replace("data type = 4", "data type = 12"))
    with pytest.warns(UserWarning, match="data type"):
        nh.read_cube(path)
