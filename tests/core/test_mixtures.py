import numpy as np
import pytest
from helpers import box, stripes
from hypothesis import given
from hypothesis import strategies as st

import napari_heritage as nh


def read(*names):
    return nh.Library(np.ones((len(names), 3)), names).mixtures()


@pytest.mark.parametrize(
    "recipe",
    [
        "azurite 2, lead white 1",
        "Azurite 2;Lead  White 1",
        "azurite 2,lead white 1",
        "2 azurite + 1 lead white",
        "2 parts azurite and 1 part lead white",
        "azurite: 0,5, lead white: 0,25",
        "azurite (2) & lead white (1)",
        "azurite 2/3, lead white 1/3",
        "azurite 50%, lead white 25 %",
        "azurite:lead white 2:1",
        "azurite + lead white (2:1)",
        "azurite 1 g, lead white 1 g, azurite 1 g",
    ],
)
def test_recipes_as_people_type_them(recipe):
    found = read("azurite", "lead white", recipe)
    assert found.components == ["azurite", "lead white"]
    np.testing.assert_allclose(found.shares, [[1, 0], [0, 1], [2 / 3, 1 / 3]])


@pytest.mark.parametrize("recipe", ["a + b", "a, b", "a over b"])
def test_a_ratio_may_be_unknown(recipe):
    np.testing.assert_array_equal(read("a", "b", "c", recipe).shares[3], [np.nan, np.nan, 0])


def test_names_with_numbers_and_commas_stay_names():
    found = read("ochre 1", "ochre 2", "ultramarine, dark", "chalk 1", "ochre 1 + chalk")
    assert found.components == ["ochre 1", "ochre 2", "ultramarine, dark", "chalk"]
    assert found.present[4].tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("azurit 2, chalk 1", "write 'azurite'"),
        ("azurite, chalck", "names 'chalck'"),
        ("azurite -2, chalk 1", "negative amount"),
        ("azurite 2, chalk", "some pigments only"),
        ("azurite 0, chalk 0", "add up to nothing"),
        ("azurite 2 g, chalk 100 mg", "different units"),
    ],
)
def test_a_faulty_recipe_names_its_region_or_row(recipe, cause):
    names = ["azurite", "chalk", recipe]
    with pytest.raises(nh.InputError, match=f"Spectrum 3 .*{cause}"):
        read(*names)
    regions = nh.Regions(box(name, 5 * i, 0, 5 * i + 3, 3) for i, name in enumerate(names))
    with pytest.raises(nh.InputError, match=f"Region R1 of '{recipe}' .*{cause}"):
        nh.train(nh.Library.from_regions(stripes()[0], regions), nh.LeastSquares())


@given(
    st.lists(
        st.text('ab 12,+:()"%-', min_size=1).filter(lambda t: t == " ".join(t.split())),
        min_size=2,
        max_size=5,
        unique=True,
    ),
    st.integers(0, 99),
)
def test_any_components_and_fractions_read_back(components, seed):
    random = np.random.default_rng(seed)
    fractions = random.random((6, len(components))) * (random.random((6, len(components))) < 0.5)
    fractions[:, 0] += ~fractions.any(axis=1)
    library = nh.Library.from_mixtures(np.ones((6, 3)), fractions, components)
    found = library[::-1].mixtures()
    assert found.components == components
    expected = fractions / fractions.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found.shares[library.targets], expected, atol=1e-5)


def test_a_negative_fraction_names_its_row():
    with pytest.raises(nh.InputError, match=r"Row 1 .*negative"):
        nh.Library.from_mixtures(np.ones((2, 3)), [[1, 1], [1, -1]], "ab")
