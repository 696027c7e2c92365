"""Colour charts: where each patch is, and what colour it has."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_heritage.core.errors import InputError
from napari_heritage.core.settings import require_choice
from napari_heritage.core.typing import Floats, Indices
from napari_heritage.io.colour_references import Reference
from napari_heritage.spectra.rendering import import_colour

# By their names in colour-science, which holds the maker's values. A Passport has the Classic's.
CHARTS = {
    f"{chart}, {edition.lower()} November 2014": f"{source} - {edition} November 2014"
    for chart, source in (
        ("Classic", "ColorChecker24"),
        ("SG", "ColorCheckerSG"),
        ("Passport", "ColorChecker24"),
    )
    for edition in ("After", "Before")
}
_SHAPES = {24: ("Classic", (4, 6)), 140: ("SG", (10, 14))}


@dataclass(frozen=True, eq=False)
class Chart:
    """Patches with their (row, column), from 0."""

    names: list[str]
    xyz: Floats
    white: Floats
    positions: Indices

    @property
    def shape(self) -> Indices:
        """Rows and columns."""
        return np.asarray(self.positions.max(axis=0) + 1)


def as_chart(chart: Any, shape: tuple[int, int] | None = None) -> Chart:
    """Return a built-in chart by name, or lay out a reference by its names or its order."""
    if isinstance(chart, Chart):
        return chart
    if not isinstance(chart, Reference):
        name = next((each for each in CHARTS if each.lower().startswith(str(chart).lower())), chart)
        require_choice("The chart", name, CHARTS)
        colour = import_colour()
        known = colour.CCS_COLOURCHECKERS[CHARTS[name]]
        places = np.column_stack(np.divmod(np.arange(len(known.data)), known.columns))
        return Chart(
            list(known.data),
            colour.xyY_to_XYZ(list(known.data.values())),
            colour.xy_to_XYZ(known.illuminant),
            places,
        )
    rows, places = named_positions(chart.names)
    if shape is None and len(rows):
        return Chart([chart.names[row] for row in rows], chart.xyz[rows], chart.white, places)
    count = len(chart.names)
    if (shape is None and count not in _SHAPES) or (
        shape is not None and shape[0] * shape[1] != count
    ):
        raise InputError(
            f"The reference's {count} patches are not named once each like A1; "
            "name them so, or give the chart's shape."
        )
    lines, columns = shape or _SHAPES[count][1]
    places = np.column_stack(np.divmod(np.arange(count), columns))
    if shape is None:
        usual = as_chart(_SHAPES[count][0]).xyz[:, 1].reshape(lines, columns)
        orders = [places, np.column_stack(np.divmod(np.arange(count), lines))[:, ::-1]]
        places = min(
            orders, key=lambda each: float(np.abs(usual[tuple(each.T)] - chart.xyz[:, 1]).sum())
        )
    return Chart(chart.names, chart.xyz, chart.white, places)


def named_positions(names: list[str]) -> tuple[Indices, Indices]:
    """Return the patches with names like A1, and their places, or none if those repeat.

    Makers differ in whether the letter is the row, so the longer side is taken to run across.
    """
    found = {
        row: match
        for row, name in enumerate(names)
        if (match := re.fullmatch(r"([A-Z])(\d{1,3})", name.upper()))
    }
    places = np.array([(ord(each[1]), int(each[2])) for each in found.values()], int).reshape(-1, 2)
    if (
        len(places) < 6
        or len(np.unique(places, axis=0)) < len(places)
        or not np.ptp(places, axis=0).all()
    ):
        return np.empty(0, int), places[:0]
    places -= places.min(axis=0)
    return np.array(list(found)), places[:, ::-1] if places[:, 0].max() > places[
        :, 1
    ].max() else places
