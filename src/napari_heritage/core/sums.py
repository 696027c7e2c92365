"""Summing a cube's spectra over any cells, in one pass."""

import threading
from collections.abc import Callable

import numpy as np

from napari_heritage.core import lanes
from napari_heritage.core.blocks import BlockReader, valid_pixels
from napari_heritage.core.cube import Cube
from napari_heritage.core.engine import windows
from napari_heritage.core.progress import Progress
from napari_heritage.core.threads import run_tasks
from napari_heritage.core.typing import Floats, Indices


def sum_by_cell(
    cube: Cube, cells: Indices, bands: Indices, progress: Progress | None = None
) -> tuple[Floats, Indices]:
    """Return the float64 sum of each cell's valid spectra, and their number.

    `cells` numbers each pixel's cell from 1; 0 leaves a pixel out, and is written there for each
    invalid pixel. Row 0 of the results stays empty.
    """
    sums = np.zeros((int(cells.max()) + 1, len(bands)))
    counts, blocks = np.zeros(len(sums), np.int64), windows((*cube.shape[:2], len(bands)))
    waiting: dict[int, tuple[Indices, Floats, Indices]] = {}
    lock, turn = threading.Lock(), [0]

    def make_worker() -> Callable[[int], None]:
        reader = BlockReader(cube, bands)

        def work(task: int) -> None:
            block, own = reader.read(blocks[task]), cells[blocks[task]]
            own *= valid_pixels(block).reshape(own.shape)
            flat = own.ravel()
            edges = np.flatnonzero(np.diff(flat, prepend=-1, append=-1))
            present, slots = np.unique(flat[edges[:-1]], return_inverse=True)
            partial: Floats = np.zeros((len(present), len(bands)))
            _add_runs(*lanes.as_matrix(block), edges, slots, partial)
            with lock:
                # Adding in a fixed order makes the rounding, and so any tie, the same in every run.
                waiting[task] = (
                    present,
                    partial,
                    np.bincount(slots, np.diff(edges)).astype(np.int64),
                )
                while turn[0] in waiting:
                    present, partial, sizes = waiting.pop(turn[0])
                    kept = present > 0
                    sums[present[kept]] += partial[kept]
                    counts[present[kept]] += sizes[kept]
                    turn[0] += 1

        return work

    run_tasks(len(blocks), make_worker, progress)
    return sums, counts


@lanes.summing_kernel
def _add_runs(
    matrix: Floats, pixel_major: bool, edges: Indices, slots: Indices, sums: Floats
) -> None:
    """Add each run of pixels, from one edge to the next, to its slot."""
    if pixel_major:
        for run in range(len(slots)):
            target = sums[slots[run]]
            for pixel in range(edges[run], edges[run + 1]):
                for band in range(len(target)):
                    target[band] += matrix[pixel, band]
        return
    for band in range(len(matrix)):
        for run in range(len(slots)):
            total = 0.0
            for pixel in range(np.uintp(edges[run]), np.uintp(edges[run + 1])):
                total += matrix[band, pixel]
            sums[slots[run], band] += total
