"""Applying any model to a large photo through a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from napari_heritage.core.lanes import WIDTH, finite_helper, frozen, load, store, summing_kernel
from napari_heritage.core.typing import Array, Floats
from napari_heritage.spectra.colorimetry import encoded

_ENCODING = encoded(np.linspace(0, 1, 2**16)).astype(np.float32)
# The root of a value finds its cell among this many steps, on which all nodes lie.
_STEPS = 4096
_PIXELS_PER_PASS = 64


def table_axes(flare: Floats, top: float, size: int, crowding: float) -> Floats:
    """Return the nodes of R, G and B, which crowd towards black by a power of up to 4."""
    roots = np.round(_STEPS * np.linspace(0, 1, size) ** (crowding / 2)) / _STEPS
    return np.asarray(flare[:, None] + top * roots**2)


@dataclass(frozen=True, eq=False)
class Lookup:
    """Three values at each node of `table_axes`, interpolated linearly in RGB."""

    axes: Floats
    values: Floats
    encode: bool = False

    @cached_property
    def _packed(self) -> tuple[Any, ...]:
        nodes = self.axes[0] - self.axes[0, 0]
        middles = nodes[-1] * ((np.arange(_STEPS + 1) + 0.5) / _STEPS) ** 2
        cells = (np.searchsorted(nodes[:-1], middles) - 1).astype(np.uint8)
        padded = np.concatenate([self.values.ravel(), np.zeros(WIDTH)], dtype=np.float32)
        small = (self.axes[:, 0], nodes, 1 / np.diff(nodes))
        curve = _ENCODING if self.encode else _ENCODING[:0]
        return *(each.astype(np.float32) for each in small), cells, padded, curve

    def fill(self, rgb: Floats, target: Floats) -> None:
        """Look up (n, 3) float32. With `encode`, the values are linear sRGB, and come encoded."""
        _fill(frozen(rgb), target, *self._packed)


@finite_helper
def _cell(
    value: np.float32, nodes: Floats, gains: Floats, cells: Array, scale: np.float32
) -> tuple[np.uintp, np.float32]:
    value = min(max(value, np.float32(0)), nodes[len(nodes) - 1])
    index = np.uintp(cells[np.uintp(np.int32(np.sqrt(value) * scale))])
    return index, (value - nodes[index]) * gains[index]


@summing_kernel
def _fill(
    rgb: Floats,
    target: Floats,
    flare: Floats,
    nodes: Floats,
    gains: Floats,
    cells: Array,
    values: Floats,
    curve: Floats,
) -> None:
    scale, top = np.float32(_STEPS / np.sqrt(nodes[-1])), np.float32(len(curve) - 1)
    green_step, red_step = 3 * len(nodes), 3 * len(nodes) ** 2
    # Neighbours along blue lie side by side, so one load takes both nodes' three values.
    pairs, blues = (
        np.empty((_PIXELS_PER_PASS, WIDTH), np.float32),
        np.empty(_PIXELS_PER_PASS, np.float32),
    )
    for start in range(0, len(rgb), _PIXELS_PER_PASS):
        some, found = (
            rgb[start : start + _PIXELS_PER_PASS],
            target[start : start + _PIXELS_PER_PASS],
        )
        for pixel in range(len(some)):
            if not np.isfinite(some[pixel, 0] + some[pixel, 1] + some[pixel, 2]):
                blues[pixel] = np.nan
                continue
            i, red = _cell(some[pixel, 0] - flare[0], nodes, gains, cells, scale)
            j, green = _cell(some[pixel, 1] - flare[1], nodes, gains, cells, scale)
            k, blues[pixel] = _cell(some[pixel, 2] - flare[2], nodes, gains, cells, scale)
            at = np.int64(i) * red_step + np.int64(j) * green_step + np.int64(k) * 3
            near, far = load(values, (at,)), load(values, (at + red_step,))
            near += green * (load(values, (at + green_step,)) - near)
            far += green * (load(values, (at + red_step + green_step,)) - far)
            store(pairs, (pixel, 0), near + red * (far - near))
        for pixel in range(len(some)):
            for channel in range(3):
                value = pairs[pixel, channel] + blues[pixel] * (
                    pairs[pixel, channel + 3] - pairs[pixel, channel]
                )
                if len(curve) and not np.isnan(value):
                    value = curve[np.uintp(np.int32(_unit(value) * top + np.float32(0.5)))]
                found[pixel, channel] = value


@finite_helper
def _unit(value: np.float32) -> np.float32:
    return min(max(value, np.float32(0)), np.float32(1))
