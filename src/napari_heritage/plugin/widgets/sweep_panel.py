"""The Sweep tab."""

import re
from typing import Any, get_args

import numpy as np
from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QLineEdit, QListWidget, QListWidgetItem

from napari_heritage.clustering.hierarchy import Linkage, Metric
from napari_heritage.clustering.sweep import Sweep, sweep
from napari_heritage.core.errors import InputError
from napari_heritage.core.progress import Progress
from napari_heritage.core.typing import Array
from napari_heritage.plugin.session import Session
from napari_heritage.plugin.show import layers_of
from napari_heritage.plugin.widgets.forms import keywords_code
from napari_heritage.plugin.widgets.panel import Panel
from napari_heritage.plugin.widgets.parts import CheckList, row
from napari_heritage.plugin.widgets.segment_panels import SegmentPanel
from napari_heritage.plugin.widgets.status import Status

_THUMBNAIL = QSize(150, 90)


class SweepPanel(Panel):
    """Runs many settings on the frames, bands and area of the Segment tab, and shows them all."""

    def __init__(self, session: Session, status: Status, segmenting: SegmentPanel) -> None:
        super().__init__(session, status)
        self._segmenting = segmenting
        self._code: list[str] = []
        self.swept: Sweep | None = None
        self.grids, self.counts = QLineEdit("200 100 50"), QLineEdit("3 4 5")
        self.metrics, self.linkages = (
            CheckList(get_args(Metric), "Metrics"),
            CheckList(get_args(Linkage), "Linkages"),
        )
        self.linkages.check(set(get_args(Linkage)) - {"ward"})
        self.sheet = QListWidget()
        self.sheet.setViewMode(QListWidget.ViewMode.IconMode)
        self.sheet.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.sheet.setMovement(QListWidget.Movement.Static)
        self.sheet.setIconSize(_THUMBNAIL)
        self.sheet.setStyleSheet("QListWidget { font-size: 10px; }")
        self.sheet.currentRowChanged.connect(self._apply)
        self.add(
            row("Grids", self.grids, "Clusters", self.counts),
            row(self.metrics, self.linkages, self.action("Sweep", self.run)),
        )
        self.add(self.sheet, stretch=1)

    def run(self) -> None:
        """Sweep, and fill the sheet with the best first."""
        cubes, form = self._segmenting.chosen(), self._segmenting.form.value()
        area, area_code = self._segmenting.area.keywords(cubes)
        settings: dict[str, Any] = {
            name: getattr(form, name) for name in ("low", "high", "binning", "p")
        } | {
            "grids": _whole_numbers(self.grids.text(), "Grids"),
            "metrics": self.metrics.checked(),
            "linkages": self.linkages.checked(),
            "clusters": _whole_numbers(self.counts.text(), "Clusters"),
        }

        def work(progress: Progress) -> tuple[Sweep, list[Array]]:
            swept = sweep(cubes, **settings, **area, progress=progress)
            return swept, [
                swept.thumbnail(index, _THUMBNAIL.width()) for index in swept.table.index
            ]

        def done(outcome: Any) -> None:
            self.swept, pictures = outcome
            self.sheet.clear()
            for trial, picture in zip(outcome[0].table.itertuples(), pictures, strict=True):
                verdict = f"⚠ {trial.flag}" if trial.flag else f"score {trial.score:.0f}"
                text = f"{trial.metric}, {trial.linkage}\n{trial.clusters} clusters"
                self.sheet.addItem(
                    QListWidgetItem(_icon(picture), f"{text}, grid {trial.grid}\n{verdict}")
                )
            self._code = [
                self._segmenting.cubes_code(cubes),
                f"swept = nh.sweep(cubes{keywords_code(settings)}{area_code})",
            ]
            self.status.say(
                "Ranked by variance between clusters over that within them; click one to apply it."
            )
            self.status.show_code(self._code)

        self.status.run("Sweeping", work, done)

    def _apply(self, index: int) -> None:
        if self.swept is not None and index >= 0:
            with self.status.reporting():
                self.session.show_result(layers_of(maps := self.swept.cut(index)))
                self.status.show_code(
                    [
                        *self._code,
                        f"tree = swept.trees[{index}]",
                        f"maps = tree.cut({len(maps[0].names)})",
                    ]
                )


def _whole_numbers(text: str, label: str) -> list[int]:
    pieces = re.findall(r"[^\s,;]+", text)
    if not all(piece.isdecimal() for piece in pieces):
        raise InputError(f"{label} is '{text}'; type whole numbers with spaces between them.")
    return list(dict.fromkeys(map(int, pieces)))


def _icon(picture: Array) -> QIcon:
    rgb = np.ascontiguousarray(picture)
    data = rgb.tobytes()  # The image only borrows them.
    image = QImage(data, rgb.shape[1], rgb.shape[0], rgb.strides[0], QImage.Format.Format_RGB888)
    return QIcon(QPixmap.fromImage(image.copy()))
