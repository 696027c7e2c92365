"""CIE colour spaces. XYZ has Y = 1 for a perfect white."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_heritage.core.errors import InputError
from napari_heritage.core.settings import require_choice
from napari_heritage.core.typing import Floats
from napari_heritage.core.wavelengths import span
from napari_heritage.spectra.rendering import import_colour

D50 = np.array([0.96422, 1.0, 0.82521])
_OBSERVERS = {2: "CIE 1931 2 Degree Standard Observer", 10: "CIE 1964 10 Degree Standard Observer"}
_KNEE = 6 / 29
LAB_FROM_ROOTS = np.array([[0, 500, 0], [116, -500, 200], [0, 0, -200]], np.float32)


def to_lab(xyz: Floats, white: Floats) -> Floats:
    """Return CIELAB. Fits call this far too often for colour-science's."""
    ratio = xyz / white.astype(xyz.dtype)
    roots = np.where(ratio > _KNEE**3, np.cbrt(ratio), ratio / (3 * _KNEE**2) + 4 / 29)
    return np.asarray(roots @ LAB_FROM_ROOTS - np.array([16, 0, 0], np.float32))


def from_lab(lab: Floats, white: Floats) -> Floats:
    """Undo `to_lab`."""
    colour = import_colour()
    return np.asarray(colour.Lab_to_XYZ(lab, colour.XYZ_to_xy(white)) * white[1])


def srgb_matrix(white: Floats) -> Floats:
    """Return `M` such that `xyz @ M` is linear sRGB, with `white` adapted to D65 by Bradford."""
    return _srgb_matrix(tuple(white))


@cache
def _srgb_matrix(white: tuple[float, ...]) -> Floats:
    colour = import_colour()
    to_rgb = colour.RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB
    target = np.linalg.solve(to_rgb, np.ones(3))
    return np.asarray(
        (
            to_rgb
            @ colour.adaptation.matrix_chromatic_adaptation_VonKries(white, target, "Bradford")
        ).T
    )


def encoded(linear: Floats) -> Floats:
    """Clip linear sRGB to its gamut, and encode it."""
    values = linear.clip(0, 1)
    return np.asarray(
        np.where(values > 0.0031308, 1.055 * values ** (1 / 2.4) - 0.055, 12.92 * values)
    )


def weights(wavelengths: Floats, illuminant: Any, observer: int) -> Floats:
    """Return `W` such that `reflectance @ W` is XYZ; the sum of its rows is the white.

    `illuminant` is a CIE name, or a library whose first spectrum is the light's power.
    """
    if wavelengths.min() > 410 or wavelengths.max() < 690:
        raise InputError(f"The spectra cover {span(wavelengths)}; colour needs 400 to 700 nm.")
    require_choice("The observer", observer, _OBSERVERS)
    colour, nm, order = import_colour(), np.arange(380.0, 781.0), np.argsort(wavelengths)
    if isinstance(illuminant, str):
        name = illuminant.upper()
        name = f"FL{name[1:]}" if name[:1] == "F" and name[1:].isdecimal() else name
        require_choice("The illuminant", name, colour.SDS_ILLUMINANTS)
        at, power = colour.SDS_ILLUMINANTS[name].wavelengths, colour.SDS_ILLUMINANTS[name].values
    else:
        at, power = illuminant.wavelengths, illuminant.spectra[0]
    matching = colour.MSDS_CMFS[_OBSERVERS[observer]]
    response = (
        matching.values[np.isin(matching.wavelengths, nm)] * np.interp(nm, at, power)[:, None]
    )
    hats = np.array([np.interp(nm, wavelengths[order], row) for row in np.eye(len(order))])
    return np.asarray(hats[np.argsort(order)] @ response / response[:, 1].sum())


def white_of(illuminant: Any, observer: int = 2) -> Floats:
    """Return the XYZ of a perfect white."""
    return np.asarray(weights(np.array([380.0, 780.0]), illuminant, observer).sum(axis=0))


def checked_white(white: ArrayLike | str) -> Floats:
    """Return a white that is given as XYZ, or by its illuminant's name."""
    values = white_of(white) if isinstance(white, str) else np.asarray(white, float)
    if values.shape != (3,) or not (values > 0).all() or not 0.2 < values[1] < 2:
        raise InputError(f"The white is {white!r}; give its XYZ with Y = 1, or a name like 'D50'.")
    return values
