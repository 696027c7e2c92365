import numpy as np
import pandas as pd
import pytest

import napari_heritage as nh

TABLES = {
    "clean": "azurite,chalk,400,500,600\n1,0,.1,.2,.3\n0,1,.7,.8,.9\n3,1,.4,.5,.6\n",
    "spreadsheet": "\ufeffMock-ups\n\nSample;azurite (%);chalk (%);Total;Note;600;500;400\n"
    "1;100;;100;;0,3;0,2;0,1\n2;;100;100;thin;0,9;0,8;0,7\n3;75;25;100;;0,6;0,5;0,4\n",
    "recipes": "id,recipe,400,500,600\n1,azurite,.1,.2,.3\n2,chalk,.7,.8,.9\n"
    '3,"azurite 3, chalk 1",.4,.5,.6\n',
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_as_people_save_them(tmp_path, name):
    (tmp_path / "a.csv").write_text(TABLES[name], encoding="utf-8")
    library = nh.read_mixtures(tmp_path / "a.csv")
    assert library.mixtures().components == ["azurite", "chalk"]
    np.testing.assert_allclose(library.mixtures().shares, [[1, 0], [0, 1], [0.75, 0.25]])
    np.testing.assert_allclose(library.spectra[2], [0.4, 0.5, 0.6])
    for ending in ("csv", "sli"):
        nh.write_library(library, tmp_path / f"b.{ending}")
        assert nh.read_mixtures(tmp_path / f"b.{ending}").names == library.names


@pytest.mark.parametrize(("cell", "cause"), [("-3", "Line 4 .*negative"), ("3O", "'3O' on line 4")])
def test_a_bad_amount_names_its_line(tmp_path, cell, cause):
    (tmp_path / "a.csv").write_text(TABLES["clean"].replace("\n3,", f"\n{cell},"))
    with pytest.raises(nh.InputError, match=cause):
        nh.read_mixtures(tmp_path / "a.csv")


def test_the_real_watercolours_are_not_taken_for_a_plain_library(data):
    path = data / "watercolour-mixtures/labelled.csv"
    library, table = nh.read_mixtures(path), pd.read_csv(path).to_numpy()
    amounts = table[:, :13] / table[:, :13].sum(axis=1, keepdims=True)
    np.testing.assert_allclose(library.mixtures().shares[library.targets], amounts, atol=1e-6)
    np.testing.assert_allclose(library.spectra, table[:, 13:], atol=1e-6)
    with pytest.raises(nh.InputError, match="as mixtures"):
        nh.read_library(path)


@pytest.mark.parametrize("title", ["", "NaN", "#DIV/0!", "about 400"])
def test_a_damaged_wavelength_is_not_taken_for_a_pigment(tmp_path, title):
    (tmp_path / "a.csv").write_text(TABLES["clean"].replace("400", title))
    with pytest.raises(nh.InputError, match="where a wavelength belongs"):
        nh.read_mixtures(tmp_path / "a.csv")
