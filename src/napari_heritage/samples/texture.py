"""Unevenness for simulated surfaces."""

import numpy as np
from scipy import ndimage

from napari_heritage.core.typing import Floats


def texture(
    shape: tuple[int, ...], grain: tuple[float, float], random: np.random.Generator
) -> Floats:
    """Return a smooth random field with a standard deviation of 1."""
    field = ndimage.gaussian_filter(random.standard_normal(shape), grain)
    return np.asarray(field / field.std(), np.float32)
