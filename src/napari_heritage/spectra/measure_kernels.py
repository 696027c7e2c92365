"""The compiled formulas of the eight measures (Mandal et al. 2023, equations 1 to 18).

Every sum is over differences between a pixel and a reference, after both are normalised. The
usual expansion into products cancels in float32 just where it matters, near zero distance.
With `c` the squared chord between two unit vectors, `cos = 1 - c/2` and `sin² = c (1 - c/4)`.
"""

import numpy as np

from napari_heritage.core import lanes
from napari_heritage.core.lanes import (
    WIDTH,
    Lanes,
    full,
    if_less,
    inlined,
    kernel,
    load,
    sqrt,
    store,
)
from napari_heritage.core.typing import Floats

ED, SAM, SCM, SID, SSS, SIDSAM, SIDSCM, JMSAM = range(8)

# SID needs positive values: each is raised to at least this share of its spectrum's peak.
SID_FLOOR = 1e-6

# The planes of a description: (planes, bands + 2, spectra). The last two rows of the first plane
# hold each spectrum's mean and its standard deviation over the bands.
PLANES = 3
_SHAPE, _SHARE, _LOG_SHARE = range(PLANES)
EXTRA_ROWS = 2
_GROUP = 4


@inlined
def _uses_divergence(measure: int) -> bool:
    return measure in (SID, SIDSAM, SIDSCM)


@inlined
def _describe(measure: int, tile: Floats, target: Floats, at: int) -> None:
    """Write what the measure compares, for each spectrum of a tile."""
    bands = len(tile)
    centred = measure in (SCM, SSS, SIDSCM)
    first, rest, scale = full(0), full(0), full(1)
    if centred or measure == JMSAM:
        # Measured from the first band, a constant spectrum has a spread of exactly zero.
        first, squares = load(tile, (0, 0)), full(0)
        for band in range(bands):
            rest += load(tile, (band, 0)) - first
        rest = rest / bands
        for band in range(bands):
            deviation = load(tile, (band, 0)) - first - rest
            squares += deviation * deviation
        store(target, (_SHAPE, bands, at), first + rest)
        store(target, (_SHAPE, bands + 1, at), sqrt(squares / bands))
        scale = 1 / sqrt(squares)
    if measure in (SAM, SIDSAM, JMSAM):
        first, rest, scale = full(0), full(0), 1 / sqrt(lanes.sum_of_squares(tile))
    if measure != SID:
        for band in range(bands):
            store(target, (_SHAPE, band, at), (load(tile, (band, 0)) - first - rest) * scale)
    if _uses_divergence(measure):
        _describe_shares(tile, target, at)


@inlined
def _describe_shares(tile: Floats, target: Floats, at: int) -> None:
    """Write the shares of equation 4 and their logarithms, scaled to a mean of 1."""
    bands = len(tile)
    peak, total = full(0), full(0)
    for band in range(bands):
        value = load(tile, (band, 0))
        peak = if_less(peak, value, value, peak)
    floor = peak * SID_FLOOR
    for band in range(bands):
        value = load(tile, (band, 0))
        total += if_less(value, floor, floor, value)
    scale = bands / total
    for band in range(bands):
        value = load(tile, (band, 0))
        share = if_less(value, floor, floor, value) * scale
        store(target, (_SHARE, band, at), share)
        store(target, (_LOG_SHARE, band, at), lanes.log(share))


@inlined
def _sum_products(
    pixels: Floats, references: Floats, first: int, left: int, right: int, sums: Floats
) -> None:
    """Sum (difference in plane `left`) x (difference in plane `right`) for four references."""
    a, b, c, d = full(0), full(0), full(0), full(0)
    for band in range(pixels.shape[1] - EXTRA_ROWS):
        x, y = load(pixels, (left, band, 0)), load(pixels, (right, band, 0))
        a += (x - references[left, band, first]) * (y - references[right, band, first])
        b += (x - references[left, band, first + 1]) * (y - references[right, band, first + 1])
        c += (x - references[left, band, first + 2]) * (y - references[right, band, first + 2])
        d += (x - references[left, band, first + 3]) * (y - references[right, band, first + 3])
    store(sums, (left, 0, 0), a)
    store(sums, (left, 1, 0), b)
    store(sums, (left, 2, 0), c)
    store(sums, (left, 3, 0), d)


@inlined
def _distance(
    measure: int,
    sine: bool,
    chord: Lanes,
    divergence: Lanes,
    pixels: Floats,
    mean: float,
    sd: float,
) -> Lanes:
    """Combine the sums. ED stays squared, and SAM and SCM stay squared chords."""
    bands = pixels.shape[1] - EXTRA_ROWS
    if measure in (ED, SAM, SCM):
        return chord
    if measure == SID:
        return divergence / bands
    cosine = 1 - chord * 0.5
    sine_squared = chord * (1 - chord * 0.25)
    pixel_sd = load(pixels, (_SHAPE, bands + 1, 0))
    mean_gap, sd_gap = load(pixels, (_SHAPE, bands, 0)) - mean, pixel_sd - sd
    if measure == SSS:
        mean_square = mean_gap * mean_gap + sd_gap * sd_gap + pixel_sd * sd * chord
        unexplained = if_less(cosine, 0, 1, sine_squared)
        return sqrt(mean_square + unexplained * unexplained)
    if measure == JMSAM:
        # exp(-B) is exp(-mean_gap² / 4v) times `overlap`, where v is the sum of the variances.
        variances = pixel_sd * pixel_sd + sd * sd
        overlap = sqrt(2 * pixel_sd * sd / variances)
        factor = 2 * (
            sd_gap * sd_gap / variances / (1 + overlap)
            + overlap * lanes.one_minus_exp(mean_gap * mean_gap / (4 * variances))
        )
    else:
        factor = divergence / bands
    product = factor * sqrt(sine_squared)
    return if_less(cosine, 1e-7, np.inf, product if sine else product / cosine)


@kernel
def describe(measure: int, matrix: Floats, pixel_major: bool, tile: Floats, target: Floats) -> None:
    """Describe the references, by the very arithmetic that the pixels go through."""
    for start in range(0, target.shape[2], WIDTH):
        lanes.load_tile(matrix, pixel_major, start, tile)
        _describe(measure, tile, target, start)


@kernel
def compare(
    measure: int,
    sine: bool,
    matrix: Floats,
    pixel_major: bool,
    references: Floats,
    count: int,
    tile: Floats,
    pixels: Floats,
    sums: Floats,
    best: Floats,
    distances: Floats,
) -> None:
    """Compare pixels with `count` described references.

    `best[0]` gets the number, from 1, of the nearest reference, or 0 if none is at a finite
    distance. `best[1]` gets its distance. `distances`, unless it has no rows, gets them all.
    `tile`, `pixels` and `sums` are scratch space.
    """
    bands = len(tile)
    for start in range(0, best.shape[1], WIDTH):
        lanes.load_tile(matrix, pixel_major, start, tile)
        _describe(measure, tile, pixels, 0)
        winner, least, defined = full(0), full(np.inf), full(np.nan)
        for first in range(0, count, _GROUP):
            if measure != SID:
                _sum_products(pixels, references, first, _SHAPE, _SHAPE, sums)
            if _uses_divergence(measure):
                _sum_products(pixels, references, first, _SHARE, _LOG_SHARE, sums)
            for index in range(first, min(first + _GROUP, count)):
                distance = _distance(
                    measure,
                    sine,
                    load(sums, (_SHAPE, index - first, 0)),
                    load(sums, (_SHARE, index - first, 0)),
                    pixels,
                    references[_SHAPE, bands, index],
                    references[_SHAPE, bands + 1, index],
                )
                winner = if_less(distance, least, index + 1, winner)
                least = if_less(distance, least, distance, least)
                defined = lanes.if_equal(distance, distance, 0, defined)
                if len(distances):
                    store(distances, (index, start), distance)
        store(best, (0, start), winner)
        store(best, (1, start), least + defined)
