"""A simulated short-wave infrared mock-up of thangka paints: pure, mixed and layered patches.

The spectra are made of bands at each material's known positions. Their strengths are chosen to
look like paint, and are not measurements.
"""

from dataclasses import dataclass

import numpy as np

from napari_heritage.core.areas import Outline
from napari_heritage.core.cube import Cube
from napari_heritage.core.library import Library
from napari_heritage.core.regions import Region, Regions, Role
from napari_heritage.core.typing import Floats
from napari_heritage.samples.texture import texture
from napari_heritage.spectra.kubelka_munk import k_over_s, layered, opaque

_NM = np.linspace(1000, 2500, 288)
_PATCH, _GAP, _COLUMNS = 32, 8, 6
# Colour, scattering power, level of K/S, and bands as (centre, width, strength).
_MATERIALS = {
    "ground": (
        "#cdbb9a",
        1.0,
        0.05,
        [(1490, 70, 0.12), (1930, 45, 0.3), (2105, 55, 0.3), (2275, 30, 0.2)],
    ),
    "azurite": (
        "#2b5fe0",
        0.7,
        0.12,
        [(850, 190, 9), (1497, 22, 0.9), (2289, 16, 1.3), (2352, 17, 1.1)],
    ),
    "malachite": (
        "#18a868",
        0.8,
        0.15,
        [(820, 300, 5), (2274, 30, 1.0), (2352, 35, 1.2), (2480, 60, 0.8)],
    ),
    "kaolinite": (
        "#f2f2f2",
        1.0,
        0.015,
        [(1395, 8, 0.2), (1414, 8, 0.3), (2163, 16, 0.3), (2207, 11, 0.55)],
    ),
    "vermilion": ("#e6261e", 1.8, 0.03, [(1940, 50, 0.03)]),
    "minium": ("#f58231", 1.6, 0.04, [(1560, 170, 0.16), (1940, 50, 0.03)]),
    "orpiment": ("#ffd21e", 1.5, 0.04, [(2250, 200, 0.16), (1000, 200, 0.05)]),
    "carmine": ("#b0206e", 0.5, 0.08, [(1450, 60, 0.4), (1940, 60, 1.1), (2450, 170, 1.3)]),
    "indigo": (
        "#3a2f7a",
        0.5,
        0.2,
        [(900, 160, 0.9), (1665, 18, 0.35), (2140, 22, 0.5), (2450, 45, 0.7)],
    ),
}
_PAINTS = list(_MATERIALS)[1:]
_MIXTURES = [
    *({name: 2, "kaolinite": 1} for name in _PAINTS if name != "kaolinite"),
    {"azurite": 1, "malachite": 2},
    {"vermilion": 2, "minium": 1},
    {"indigo": 1, "orpiment": 2},
    {"carmine": 1, "vermilion": 2},
    {"azurite": 1, "malachite": 1, "orpiment": 1},
]
_LAYERS = [("carmine", "minium"), ("indigo", "orpiment"), ("malachite", "azurite")]


@dataclass(frozen=True, eq=False)
class Mockup:
    """A simulated scan and what is known about it.

    Attributes
    ----------
    cube : Cube
    regions : Regions
        A training square on each pure patch, and no mixture.
    truth : Regions
        Every patch, named by its recipe and grouped as pure, mixed or layered.
    paints : Library
        The spectra that it was made from.
    """

    cube: Cube
    regions: Regions
    truth: Regions
    paints: Library


def mockup(*, random_state: int = 0) -> Mockup:
    """Simulate the scan, with uneven mixing, thickness and light, and the camera's noise."""
    random, paints = np.random.default_rng(random_state), _paints()
    patches = [(name, "pure", {name: 1}, "ground") for name in _MATERIALS]
    patches += [
        (", ".join(f"{n} {a}" for n, a in each.items()), "mixed", each, "ground")
        for each in _MIXTURES
    ]
    patches += [(f"{top} over {below}", "layered", {top: 1}, below) for top, below in _LAYERS]
    spectrum = dict(zip(paints.names, paints.spectra, strict=True))
    shape = tuple(
        count * (_PATCH + _GAP) + _GAP for count in (-(-len(patches) // _COLUMNS), _COLUMNS)
    )
    values, regions, truth = np.tile(spectrum["ground"], (*shape, 1)), [], []
    for index, (name, kind, recipe, below) in enumerate(patches):
        top, left = (_GAP + (_PATCH + _GAP) * each for each in divmod(index, _COLUMNS))
        uneven = [
            np.exp(0.12 * texture((_PATCH, _PATCH), (5, 1.5), random))[..., None] for _ in range(4)
        ]
        powers = {
            n: a * _MATERIALS[n][1] * each
            for (n, a), each in zip(recipe.items(), uneven, strict=False)
        }
        ratio = sum(power * k_over_s(spectrum[n]) for n, power in powers.items()) / sum(
            powers.values()
        )
        thickness = (0.6 if kind == "layered" else 15) * uneven[-1]
        values[top : top + _PATCH, left : left + _PATCH] = layered(
            opaque(np.asarray(ratio)), thickness, spectrum[below]
        )
        colour = paints.colours.get(name, "#ffffff")
        truth.append(_square(name, top + 1, left + 1, _PATCH - 2, "truth", kind, colour))
        if kind == "pure":
            regions.append(_square(name, top + 4, left + 4, 10, "training", kind, colour))
    values *= 1 + 0.03 * texture(shape, (40, 40), random)[..., None]
    values += 0.004 * np.sqrt(values) * random.standard_normal(values.shape, np.float32)
    return Mockup(
        Cube(values, _NM, name="simulated mock-up"), Regions(regions), Regions(truth), paints
    )


def _paints() -> Library:
    def ratio(level: float, bands: list[tuple[int, int, float]]) -> Floats:
        centre, width, strength = np.array(bands).T[..., None]
        return np.asarray(level + (strength * np.exp(-(((_NM - centre) / width) ** 2) / 2)).sum(0))

    spectra = [opaque(ratio(*each[2:])) for each in _MATERIALS.values()]
    return Library(
        spectra, _MATERIALS, _NM, colours={name: each[0] for name, each in _MATERIALS.items()}
    )


def _square(
    name: str, top: int, left: int, size: int, role: Role, group: str, colour: str
) -> Region:
    return Region(name, Outline.box(top, left, size, size), role, group, colour)
