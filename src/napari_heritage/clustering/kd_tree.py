"""A k-d tree whose leaves are scanned with vector arithmetic, and its nearest neighbours."""

from typing import NamedTuple

import numpy as np

from napari_heritage.core.lanes import finite_helper, inlined, kernel, summing_kernel
from napari_heritage.core.progress import Progress
from napari_heritage.core.threads import run_tasks
from napari_heritage.core.typing import Floats, Indices

DEPTH = 64
FEW_FEATURES = 6
_POINTS_PER_TASK = 512


class KdTree(NamedTuple):
    """A complete binary tree: node `n` has the children `2n` and `2n + 1`, and 1 is the root.

    Points are numbered in the tree's order; `original` gives their former numbers. Leaf `i`, which
    is node `len(leaves) + i`, holds those from `starts[i]`, as the columns of `leaves[i]`.
    """

    points: Floats
    original: Indices
    starts: Indices
    leaves: Floats
    low: Floats
    high: Floats


def build(points: Floats, progress: Progress) -> KdTree:
    """Halve the points along their widest axis, level by level."""
    count, features = points.shape
    levels = max(0, int(np.ceil(np.log2(count / (32 if features <= FEW_FEATURES else 200)))))
    starts = np.arange(2**levels + 1) * count // 2**levels
    ordered, original = points.copy(), np.arange(count)
    low, high = np.zeros((2, 2 ** (levels + 1), features))
    for level in range(levels + 1):
        progress(level / (levels + 1))
        _split_level(level, starts, ordered, original, low, high)
    columns = np.minimum(
        starts[:-1, None] + np.arange(-(-np.diff(starts).max() // 16) * 16), count - 1
    )
    leaves = np.ascontiguousarray(ordered[columns].transpose(0, 2, 1))
    return KdTree(ordered, original, starts, leaves, low, high)


@kernel
def _split_level(
    level: int, starts: Indices, points: Floats, original: Indices, low: Floats, high: Floats
) -> None:
    span = (len(starts) - 1) >> level
    for index in range(1 << level):
        node, first, last = (1 << level) + index, starts[index * span], starts[(index + 1) * span]
        low[node], high[node] = np.inf, -np.inf
        for point in range(first, last):
            for axis in range(points.shape[1]):
                low[node, axis] = min(low[node, axis], points[point, axis])
                high[node, axis] = max(high[node, axis], points[point, axis])
        if span > 1:
            widest = int(np.argmax(high[node] - low[node]))
            _select(points, original, widest, first, last - 1, starts[index * span + span // 2])


@inlined
def _select(points: Floats, original: Indices, axis: int, left: int, right: int, rank: int) -> None:
    """Hoare's quickselect, which stays quick when many values are equal."""
    while left < right:
        pivot, up, down = (
            points[left + (left + right) * 40503 % (right - left + 1), axis],
            left,
            right,
        )
        while up <= down:
            while points[up, axis] < pivot:
                up += 1
            while points[down, axis] > pivot:
                down -= 1
            if up <= down:
                for each in range(points.shape[1]):
                    points[up, each], points[down, each] = points[down, each], points[up, each]
                original[up], original[down] = original[down], original[up]
                up, down = up + 1, down - 1
        if down < rank:
            left = up
        if rank < up:
            right = down


@finite_helper
def scan_leaf(leaves: Floats, leaf: int, point: Floats, squares: Floats) -> None:
    """Write the squared distances to a leaf's columns."""
    for column in range(len(squares)):
        squares[column] = 0
    # Four axes at a time save most of the traffic to memory.
    for axis in range(0, len(point) - 3, 4):
        rows, (a, b, c, d) = leaves[leaf, axis : axis + 4], point[axis : axis + 4]
        for column in range(len(squares)):
            first, second = rows[0, column] - a, rows[1, column] - b
            third, fourth = rows[2, column] - c, rows[3, column] - d
            squares[column] += (first * first + second * second) + (third * third + fourth * fourth)
    for axis in range(len(point) // 4 * 4, len(point)):
        row, value = leaves[leaf, axis], point[axis]
        for column in range(len(squares)):
            squares[column] += (row[column] - value) * (row[column] - value)


@finite_helper
def push_children(
    low: Floats, high: Floats, node: int, point: Floats, nodes: Indices, gaps: Floats, top: int
) -> int:
    """Put a node's children on a stack with their squared distances, the nearer on top."""
    left, right = 0.0, 0.0
    child, other = np.uintp(2 * node), np.uintp(2 * node + 1)
    for axis in range(len(point)):
        value = point[axis]
        left += max(max(low[child, axis] - value, value - high[child, axis]), 0.0) ** 2
        right += max(max(low[other, axis] - value, value - high[other, axis]), 0.0) ** 2
    flipped = int(left <= right)
    nodes[top], nodes[top + 1] = 2 * node + flipped, 2 * node + 1 - flipped
    gaps[top], gaps[top + 1] = max(left, right), min(left, right)
    return top + 2


def nearest(tree: KdTree, count: int, progress: Progress) -> tuple[Indices, Floats]:
    """Return each point's nearest, itself included, and the squared distance to the last."""
    neighbours, reach = np.empty((len(tree.points), count), np.int32), np.empty(len(tree.points))
    tasks = -(-len(reach) // _POINTS_PER_TASK)
    run_tasks(
        tasks,
        lambda: (
            lambda task: _search(
                task, tree.points, tree.starts, tree.leaves, tree.low, tree.high, neighbours, reach
            )
        ),
        progress,
    )
    return neighbours, reach


@summing_kernel
def _search(
    task: int,
    points: Floats,
    starts: Indices,
    leaves: Floats,
    low: Floats,
    high: Floats,
    neighbours: Indices,
    reach: Floats,
) -> None:
    nodes, gaps = np.empty(DEPTH, np.int64), np.empty(DEPTH)
    squares, kept, last = (
        np.empty(leaves.shape[2]),
        np.empty(neighbours.shape[1]),
        neighbours.shape[1] - 1,
    )
    for index in range(task * _POINTS_PER_TASK, min((task + 1) * _POINTS_PER_TASK, len(points))):
        point, found, top = points[index], neighbours[index], 1
        kept[:], nodes[0], gaps[0] = np.inf, 1, 0
        while top:
            top -= 1
            node = nodes[top]
            if gaps[top] >= kept[last]:
                continue
            if node < len(leaves):
                top = push_children(low, high, node, point, nodes, gaps, top)
                continue
            leaf = node - len(leaves)
            scan_leaf(leaves, leaf, point, squares)
            for column in range(starts[leaf + 1] - starts[leaf]):
                if squares[column] < kept[last]:
                    slot = last
                    while slot and kept[slot - 1] > squares[column]:
                        kept[slot], found[slot] = kept[slot - 1], found[slot - 1]
                        slot -= 1
                    kept[slot], found[slot] = squares[column], starts[leaf] + column
        reach[index] = kept[last]
