import csv

import numpy as np
import pandas as pd
import pytest
from helpers import NAMES, WAVELENGTHS, curves, stripe_regions, stripes, write_envi
from hypothesis import given
from hypothesis import strategies as st
from spectral.io import envi

import napari_heritage as nh

TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=8)
AWKWARD = st.sampled_from(
    ["=1+1", "'=x", "a, b", "{c}", "; d", "10", "400 nm", 'q"q', "a\nb", "name", "5;6"]
)


@pytest.mark.parametrize("suffix", [".csv", ".sli"])
@given(
    names=st.lists((TEXT | AWKWARD).map(str.strip).filter(bool), min_size=1, max_size=4),
    bands=st.integers(2, 9),
    known=st.booleans(),
)
def test_round_trip(tmp_path_factory, suffix, names, bands, known):
    spectra = np.random.default_rng(bands).normal(0.3, 0.3, (len(names), bands))
    spectra[0, 0] = np.nan
    library = nh.Library(spectra, names, np.linspace(400, 1000, bands) if known else None)
    path = tmp_path_factory.mktemp("library") / f"saved{suffix}"
    with np.printoptions(legacy="1.13"):
        nh.write_library(library, path)
    back = nh.read_library(path)
    assert (back.names, back.colours) == (names, library.colours)
    np.testing.assert_array_equal(back.spectra, library.spectra)
    np.testing.assert_array_equal(back.wavelengths, library.wavelengths)


@pytest.mark.parametrize("suffix", [".csv", ".sli"])
def test_a_saved_library_still_keeps_its_pixels_out_of_an_accuracy(tmp_path, suffix):
    cube, labels = stripes()
    nh.write_library(
        nh.Library.from_regions(cube, stripe_regions(group="5 mm")), tmp_path / f"a{suffix}"
    )
    library = nh.read_library(tmp_path / f"a{suffix}")
    assert set(library.origins.group) == {"5 mm"}
    result = nh.classify(cube, nh.train(library, nh.Matcher()))
    assert nh.assess(result, nh.Regions.from_labels(labels, NAMES)).pixels == 720 - 144


TABLES = {
    "rows": "name,400,500,1000.5\nrosé,0.1,0.2,0.3\nb,0.4,0.5,0.6\n",
    "columns": "Wavelength (nm),rosé,b\n400,0.1,0.4\n500,0.2,0.5\n1000.5,0.3,0.6\n",
    "german": "\ufeffsep=;\nPigment;400;500;1.000,5\nrosé;0,1;0,2;0,3\n;;;\nb;0,4;0,5;0,6\n",
    "german columns": "nm;rosé;b\r\n400;0,1;0,4\r\n500;0,2;0,5\r\n1000,5;0,3;0,6\r\n",
    "quoted commas": 'name,400,500,"1000,5"\nrosé,"0,1","0,2","0,3"\nb,"0,4","0,5","0,6"\n',
    "title and tabs": "Panel 3, 2026\n\n"
    "nm\trosé\tb\n1000.5\t0.3\t0.6\n500\t0.2\t0.5\n400\t0.1\t0.4\nThe end\n",
    "micrometres": "µm,rosé,b\n0.4,0.1,0.4\n0.5,0.2,0.5\n1.0005,0.3,0.6\n",
    "units row": "wavelength,rosé,b\nnm,%,%\n400,10,40\n500,20,50\n1000.5,30,60\n",
    "percent cells": "name,400 nm,500 nm,1000.5 nm\nrosé,10%,20%,30%\nb,40%,50%,60%\n",
    "pandas index": ",wavelength,rosé,b\n0,400,0.1,0.4\n1,500,0.2,0.5\n2,1000.5,0.3,0.6\n",
    "extra columns": "ID,Name,400,500,1000.5,notes\n7,rosé,0.1,0.2,0.3,x\n8,b,0.4,0.5,0.6,\n",
    "total": "name,400,500,1 000.5\nrosé,0.1,0.2,0.3\nb,0.4,0.5,0.6\nTotal,0.5,0.7,0.9\n",
    "notes column": "nm,rosé,note,b\n400,0.1,ok,0.4\n500,0.2,,0.5\n1000.5,0.3,ok,0.6\n",
    "spaces": "nm rosé b\n400  0.1  0.4\n500  0.2  0.5\n1000.5  0.3  0.6\n",
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    library = nh.read_library(tmp_path / "a.csv")
    assert library.names == ["rosé", "b"]
    np.testing.assert_allclose(library.wavelengths, [400, 500, 1000.5])
    np.testing.assert_allclose(library.spectra, [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]], 1e-6)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no table"),
        (TABLES["rows"].encode("utf-16"), "UTF-8"),
        (TABLES["rows"].encode()[:-5], "line 3"),
        (b"name,400,500\na,0.1,oops\n", "'oops' on line 2"),
        (b"name,400,500\n,0.1,0.2\nb,0.1,0.2\n", "no name on line 2"),
        (b",400,500\n410,0.1,0.2\n420,0.1,0.2\n", "write 'name' in its first cell"),
        (b"a,0.5,0.2,0.4\nb,0.1,0.2,0.3\n", "wavelengths"),
        (b"a,0.2,0.3,0.4\nb,0.1,0.2,0.3\n", "wavelengths"),
        (b"name,#REF!,500,600\na,0.1,0.2,0.3\n", "where a wavelength belongs"),
        (b"nm,a,b\nx,0.1,0.2\n500,0.1,0.2\n600,0.1,0.2\n", "'x' on line 2"),
        (b"nm,a\n400,0,1\n500,0,2\n", "2 titles"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(nh.InputError, match=cause):
        nh.read_library(tmp_path / "a.csv")


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    nh.write_library(nh.Library([[-0.1, 0.2]], ["=1+1"]), tmp_path / "a.csv")
    nh.write_table(pd.DataFrame({"@b": [-1.0]}, ["=1+1"]), tmp_path / "b.csv")
    first, second = (
        list(csv.reader((tmp_path / n).read_text("utf-8-sig").splitlines()))
        for n in ("a.csv", "b.csv")
    )
    assert (first[1][0], first[1][-2]) == ("'=1+1", "-0.1")
    assert second == [["", "'@b"], ["'=1+1", "-1.0"]]


def test_spectral_python_reads_our_sli(tmp_path):
    nh.write_library(nh.Library(curves(), NAMES, WAVELENGTHS), tmp_path / "a.sli")
    theirs = envi.open(tmp_path / "a.hdr")
    assert theirs.names == NAMES
    np.testing.assert_allclose(theirs.spectra, curves(), 1e-6)
    np.testing.assert_allclose(theirs.bands.centers, WAVELENGTHS)


def test_a_library_named_like_a_cube_leaves_the_cubes_header_alone(tmp_path):
    header = write_envi(tmp_path / "panel.hdr", np.ones((2, 2, 3), "f4"))
    before = header.read_bytes()
    for _ in range(2):
        nh.write_library(nh.Library(curves(), NAMES), tmp_path / "panel.sli")
    assert header.read_bytes() == before
    assert nh.read_library(tmp_path / "panel.sli").names == NAMES


@pytest.mark.parametrize(
    "name", ["kremer/__speclib_averages", "kremer/__speclib_medians", "usgs-aviris95/s07_AV95_envi"]
)
def test_real_sli_files(data, name):
    ours, theirs = nh.read_library(data / f"{name}.sli"), envi.open(data / f"{name}.hdr")
    assert ours.names == theirs.names
    np.testing.assert_allclose(
        ours.spectra, np.where(theirs.spectra < -1e20, np.nan, theirs.spectra), 1e-6
    )
    assert 350 < ours.wavelengths.min() < 420


def test_a_real_table_of_columns(data):
    with pytest.warns(UserWarning, match="repeats the wavelengths"):
        library = nh.read_library(data / "chsos-fors/paints.csv", units="percent")
    table = pd.read_csv(data / "chsos-fors/paints.csv", index_col=0)
    np.testing.assert_allclose(library.spectra, table[library.names].T / 100, 1e-5)
    assert len(library) == table.shape[1] - 1
