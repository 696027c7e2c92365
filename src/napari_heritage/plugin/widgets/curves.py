"""A network's loss and accuracy while it trains."""

import pyqtgraph as pg
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QWidget

from napari_heritage.learning.method import Epoch
from napari_heritage.plugin.widgets.parts import text_label
from napari_heritage.plugin.widgets.plots import Plot

_PENS = {
    "": pg.mkPen("#42c4f4", style=Qt.PenStyle.DotLine),
    "validation_": pg.mkPen("#f0b000"),
}


class Curves(QWidget):  # type: ignore[misc]
    """Hidden until the first epoch. A search starts it afresh for each network."""

    def __init__(self) -> None:
        super().__init__()
        self.epochs: list[Epoch] = []
        self.caption = text_label()
        self.setToolTip("Loss and accuracy by epoch: dotted in training, solid in validation.")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.caption, 1, 0, 1, 2)
        self.lines: dict[str, pg.PlotDataItem] = {}
        for column, figure in enumerate(("loss", "accuracy")):
            plot = Plot(height=80)
            layout.addWidget(plot, 0, column)
            self.lines |= {part + figure: plot.plot(pen=pen) for part, pen in _PENS.items()}
        self.hide()

    def add_epoch(self, epoch: Epoch) -> None:
        """Extend the curves."""
        self.epochs = [*self.epochs[: epoch.number - 1], epoch]
        numbers = [each.number for each in self.epochs]
        for name, line in self.lines.items():
            line.setData(numbers, [getattr(each, name) for each in self.epochs])
        self.caption.setText(
            f"Epoch {epoch.number}: validation loss {epoch.validation_loss:.3f}, "
            f"accuracy {epoch.validation_accuracy:.1%}"
        )
        self.show()
