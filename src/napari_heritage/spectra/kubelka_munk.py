"""Kubelka and Munk's theory of paint, and the domains in which spectra are mixed."""

from typing import Literal

import numpy as np

from napari_heritage.core.typing import Floats

Domain = Literal["absorbance", "reflectance", "k/s"]
# Calibrated dark pixels go below zero, and glossy ones above 1.
DARKEST, BRIGHTEST = 1e-3, 0.999


def k_over_s(reflectance: Floats) -> Floats:
    """Return the ratio of absorption to scattering of an opaque layer."""
    clipped = reflectance.clip(DARKEST, BRIGHTEST)
    return np.asarray(np.square(1 - clipped) / (2 * clipped))


def opaque(ratio: Floats) -> Floats:
    """Return the reflectance of an opaque layer, which undoes `k_over_s`."""
    return np.asarray(1 / (1 + ratio + np.sqrt(ratio * (ratio + 2))))


def layered(paint: Floats, thickness: Floats, below: Floats) -> Floats:
    """Lay a paint, given by its opaque reflectance, over another. `thickness` is S times X."""
    a, b = (1 / paint + paint) / 2, (1 / paint - paint) / 2
    b_coth = b / np.tanh(b * thickness)
    return np.asarray((1 - below * (a - b_coth)) / (a - below + b_coth))


def into(domain: Domain, reflectance: Floats) -> Floats:
    """Return reflectance as it is, as absorbance `-ln R`, or as K/S."""
    if domain == "absorbance":
        values = np.maximum(reflectance, DARKEST)
        return np.asarray(np.negative(np.log(values, out=values), out=values))
    return k_over_s(reflectance) if domain == "k/s" else reflectance


def out_of(domain: Domain, values: Floats) -> Floats:
    """Undo `into`."""
    if domain == "absorbance":
        return np.exp(-values)
    return opaque(values.clip(0)) if domain == "k/s" else values
