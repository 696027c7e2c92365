"""The top of a tree, in its clusters' colours, with a cut line to drag."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from scipy.cluster.hierarchy import dendrogram

from napari_heritage.clustering.hierarchy import Hierarchy
from napari_heritage.plugin.widgets.plots import INK, CutPlot

MOST_BRANCHES = 50


class Dendrogram(CutPlot):
    """Calls `on_count` when the line is dragged to another number of clusters."""

    def __init__(self, on_count: Callable[[int], object]) -> None:
        super().__init__(110, self._on_height, "Drag the line to cut the tree.")
        self.hideAxis("bottom")
        self._on_count, self._count = on_count, 0
        self._tree: Hierarchy | None = None
        self._links: list[tuple[int, list[float], list[float]]] = []
        self._curves: list[pg.PlotCurveItem] = []

    def _on_height(self, height: float) -> None:
        if (
            self._tree is not None
            and (count := min(self._tree.count_at(height), MOST_BRANCHES)) != self._count
        ):
            self._on_count(count)

    def show_cut(self, tree: Hierarchy, colours: list[str]) -> None:
        """Colour each branch below the cut as its cluster."""
        leaves = len(tree.weights)
        if tree is not self._tree:
            drawn = dendrogram(
                tree.merges, MOST_BRANCHES, "lastp", no_plot=True, link_color_func=str
            )
            self._links = list(
                zip(map(int, drawn["color_list"]), drawn["icoord"], drawn["dcoord"], strict=True)
            )
            self.setRange(xRange=(0, 10 * len(drawn["ivl"])), yRange=(0, 1.1 * tree.merges[-1, 2]))
        self._tree, self._count = tree, len(colours)
        clusters, height = tree.clusters(self._count), tree.height_of(self._count)
        strokes: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for node, xs, ys in self._links:
            if node <= 2 * leaves - 1 - self._count:
                strokes[colours[clusters[tree.leaf_of(node)] - 1]] += [
                    *zip(xs, ys, strict=True),
                    (np.nan, np.nan),
                ]
                continue
            strokes[INK] += [*zip(xs, np.maximum(ys, height), strict=True), (np.nan, np.nan)]
            for child, end in zip(tree.merges[node - leaves, :2].astype(int), (0, 3), strict=True):
                if ys[end] <= height:
                    strokes[colours[clusters[tree.leaf_of(child)] - 1]] += [
                        (xs[end], ys[end]),
                        (xs[end], height),
                        (np.nan, np.nan),
                    ]
        for curve in self._curves:
            self.removeItem(curve)
        self._curves = [
            pg.PlotCurveItem(*np.transpose(points), pen=pg.mkPen(colour, width=2), connect="finite")
            for colour, points in strokes.items()
        ]
        for curve in self._curves:
            self.addItem(curve)
        self.show_line(height)
