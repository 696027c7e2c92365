"""Dividing a frame into squares or superpixels."""

from collections.abc import Iterable

import numpy as np

from napari_heritage.core.typing import Array, Indices

_SLIC_PIXELS_PER_SIDE = 25


def squares(shape: tuple[int, int], sizes: Iterable[int]) -> Indices:
    """Number the cells between the lines of one or more grids, from 1. Edge cells are smaller."""
    steps = list(sizes)
    down, across = (
        np.any([np.arange(length) % size == 0 for size in steps], axis=0).cumsum(dtype=np.int32)
        for length in shape
    )
    return np.asarray((down[:, None] - 1) * across[-1] + across)


def count_squares(shapes: Iterable[tuple[int, ...]], size: int) -> int:
    """Return how many cells a grid makes of several frames."""
    return sum(-(-shape[0] // size) * -(-shape[1] // size) for shape in shapes)


def superpixels(features: Array, size: int, spread: float) -> Indices:
    """Number SLIC's cells from 1. `features` has planes first, and they vary by `spread`."""
    from skimage.segmentation import slic

    step, shape = max(1, size // _SLIC_PIXELS_PER_SIDE), features.shape[1:]
    image = np.moveaxis(features[:4, ::step, ::step], 0, 2).astype(np.float32)
    if min(image.shape[:2]) * step < size or not np.ptp(image):
        return squares((shape[0], shape[1]), [size])
    # SLIC first scales the image to a range of 1.
    compactness = 0.25 * spread / float(np.ptp(image))
    found = slic(
        image,
        count_squares([shape], size),
        compactness,
        max_num_iter=5,
        sigma=0.7,
        convert2lab=False,
        min_size_factor=0.25,
    )
    return np.asarray(
        found.astype(np.int32)[np.ix_(*(np.arange(length) // step for length in shape))]
    )
