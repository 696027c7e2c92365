"""Plots of spectra."""

from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QColor
from superqt.utils import qthrottled

from napari_heritage.core.typing import Floats

INK = "#b0b5bb"
# Dark in both themes, since the curve of a white pigment is white.
_BACKGROUND = "#1c1e24"


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Curves against wavelength, or against their index from 1."""

    def __init__(self, height: int) -> None:
        super().__init__(background=_BACKGROUND)
        self.setMinimumHeight(height)
        self.setMenuEnabled(False)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(INK)
            self.getAxis(side).setTextPen(INK)
            self.getAxis(side).enableAutoSIPrefix(False)
        self.getAxis("left").setWidth(36)

    def sizeHint(self) -> QSize:
        return QSize(200, self.minimumHeight())

    def draw(
        self,
        wavelengths: Floats | None,
        values: Floats,
        colour: str,
        spread: Floats | None = None,
        width: int = 1,
    ) -> None:
        """Add a curve, with a band of its spread around it."""
        x, y = sorted_points(wavelengths, values)
        self.plot(x, y, pen=pg.mkPen(colour, width=width), connect="finite")
        if spread is not None and np.nansum(spread) > 0:
            reach, known = sorted_points(wavelengths, spread)[1], np.isfinite(y)
            tint = QColor(colour)
            tint.setAlpha(70)
            edges = (pg.PlotCurveItem(x[known], (y + side * reach)[known]) for side in (-1, 1))
            self.addItem(pg.FillBetweenItem(*edges, brush=tint))


def sorted_points(wavelengths: Floats | None, values: Floats) -> tuple[Floats, Floats]:
    """Return x and y from left to right, with NaN for marks of missing data."""
    x = np.arange(1.0, len(values) + 1) if wavelengths is None else wavelengths
    order = np.argsort(x)
    return x[order], np.where(np.abs(values) < 1e18, values, np.nan)[order]


class CutPlot(Plot):
    """A plot with a level line, which calls `action` with its height while it is dragged."""

    def __init__(self, height: int, action: Callable[[float], object], tip: str) -> None:
        super().__init__(height)
        self.setToolTip(tip)
        self.getAxis("left").setWidth(48)
        self.line = pg.InfiniteLine(
            angle=0, movable=True, pen=pg.mkPen("#f0b000", width=2, style=Qt.PenStyle.DashLine)
        )
        self.line.setZValue(1)
        self.addItem(self.line, ignoreBounds=True)
        self._soon = qthrottled(lambda *_: action(self.line.value()), timeout=40, parent=self)
        self.line.sigDragged.connect(self._soon)

    def show_line(self, height: float) -> None:
        """Move the line, unless the user holds it."""
        if not self.line.moving:
            self.line.setValue(height)
