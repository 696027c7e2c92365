"""One colour per class, the same in regions, curves and maps."""

import colorsys
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from napari_heritage.core.typing import Array

# Distinct from one another, and visible on dark and on light.
_PALETTE = (
    "#e6194b", "#3cb44b", "#4363d8", "#ffc800", "#911eb4", "#42d4f4", "#f58231", "#f032e6",
    "#9a6324", "#469990", "#a5d610", "#fa9ebe", "#b9a0ff", "#800000", "#808000", "#7fe0b0",
)  # fmt: skip
_GOLDEN_TURN = 0.381966


def to_hex(rgb: Iterable[float]) -> str:
    """Format red, green and blue from 0 to 1; any alpha is dropped."""
    return "#" + "".join(f"{round(255 * float(part)):02x}" for part in list(rgb)[:3])


def lookup_table(colours: Sequence[str]) -> Array:
    """Return uint8 RGB rows for labels: black for 0, then the given colours."""
    digits = "000000" + "".join(colour.lstrip("#") for colour in colours)
    return np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, 3)


def assign_colours(names: Iterable[str], known: Mapping[str, str | None]) -> dict[str, str]:
    """Keep the colours that classes have, and give unused ones to the others."""
    taken = set(known.values())
    unused = (colour for colour in _all_colours() if colour not in taken)
    return {name: known.get(name) or next(unused) for name in names}


def _all_colours() -> Iterator[str]:
    yield from _PALETTE
    for index in itertools.count():
        saturation, value = 0.45 + 0.25 * (index % 3), 0.95 - 0.1 * (index % 4)
        yield to_hex(colorsys.hsv_to_rgb(index * _GOLDEN_TURN % 1, saturation, value))
