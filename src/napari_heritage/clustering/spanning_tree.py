"""The minimum spanning tree under `max(core p, core q, distance)`, by Borůvka's method.

All distances here are squared.
"""

import numpy as np

from napari_heritage.clustering.kd_tree import DEPTH, FEW_FEATURES, KdTree, push_children, scan_leaf
from napari_heritage.core.lanes import inlined, kernel, summing_kernel
from napari_heritage.core.progress import Progress
from napari_heritage.core.typing import Floats, Indices

_VALUES_PER_CALL = 50_000


def spanning_tree(tree: KdTree, neighbours: Indices, cores: Floats, progress: Progress) -> Indices:
    """Return the edges, as (points - 1, 2)."""
    count = len(cores)
    parts, edges = np.arange(count, dtype=np.int32), np.empty((count - 1, 2), np.int32)
    # No edge from a point to another part is shorter than its floor.
    floors, joined, step = cores.copy(), 0, max(1, _VALUES_PER_CALL // tree.points.shape[1])
    least_cores = _upwards(np.minimum.reduceat(cores, tree.starts[:-1]), np.minimum)
    while joined < count - 1:
        lowest, highest = (
            _upwards(each.reduceat(parts, tree.starts[:-1]), each)
            for each in (np.minimum, np.maximum)
        )
        whole = np.where(lowest == highest, lowest, -1).astype(np.int32)
        best, ends = np.full(count, np.inf), np.full((count, 2), -1, np.int32)
        # The largest part would search longest, and the others find their way to it.
        best[np.bincount(parts).argmax()] = 0
        _try_neighbours(neighbours, cores, parts, floors, best, ends)
        for start in range(0, count, step):
            progress(1 - np.log(count - joined) / np.log(count))
            _try_tree(
                start,
                min(start + step, count),
                tree.points,
                tree.starts,
                tree.leaves,
                tree.low,
                tree.high,
                cores,
                least_cores,
                parts,
                whole,
                floors,
                best,
                ends,
            )
        joined = _join(ends, parts, edges, joined)
    return edges


def _upwards(of_leaves: Floats | Indices, combine: np.ufunc) -> Floats:
    """Return a value per node, from one per leaf."""
    levels = [of_leaves]
    while len(levels[-1]) > 1:
        levels.append(combine(levels[-1][::2], levels[-1][1::2]))
    return np.asarray(np.concatenate([levels[-1], *levels[::-1]]))


@kernel
def _try_neighbours(
    neighbours: Indices, cores: Floats, parts: Indices, floors: Floats, best: Floats, ends: Indices
) -> None:
    for point in range(len(parts)):
        part = parts[point]
        for other in neighbours[point]:
            if floors[point] >= best[part]:
                break
            if parts[other] != part and max(cores[point], cores[other]) < best[part]:
                best[part], ends[part, 0], ends[part, 1] = (
                    max(cores[point], cores[other]),
                    point,
                    other,
                )


@summing_kernel
def _try_tree(
    first: int,
    last: int,
    points: Floats,
    starts: Indices,
    leaves: Floats,
    low: Floats,
    high: Floats,
    cores: Floats,
    least_cores: Floats,
    parts: Indices,
    whole: Indices,
    floors: Floats,
    best: Floats,
    ends: Indices,
) -> None:
    nodes, gaps, squares = np.empty(DEPTH, np.int64), np.empty(DEPTH), np.empty(leaves.shape[2])
    # With many features a search visits most leaves anyway; looking further spares later ones.
    slack = 1.0 if points.shape[1] <= FEW_FEATURES else 3.0
    for index in range(first, last):
        point, part, top = points[index], parts[index], 1
        if floors[index] >= best[part]:
            continue
        nodes[0], gaps[0], bound, found = 1, 0, slack * best[part], -1
        while top and floors[index] < bound:
            top -= 1
            node = nodes[top]
            if whole[node] == part or max(gaps[top], least_cores[node]) >= bound:
                continue
            if node < len(leaves):
                top = push_children(low, high, node, point, nodes, gaps, top)
                continue
            leaf = node - len(leaves)
            scan_leaf(leaves, leaf, point, squares)
            for column in range(starts[leaf + 1] - starts[leaf]):
                other = np.uintp(starts[leaf] + column)
                if (squares[column] < bound) & (parts[other] != part) & (cores[other] < bound):
                    bound, found = (
                        max(squares[column], cores[index], cores[other]),
                        starts[leaf] + column,
                    )
        floors[index] = bound
        if bound < best[part]:
            best[part], ends[part, 0], ends[part, 1] = bound, index, found


@inlined
def _root(parts: Indices, point: int) -> int:
    while parts[point] != point:
        parts[point] = parts[parts[point]]
        point = parts[point]
    return point


@kernel
def _join(ends: Indices, parts: Indices, edges: Indices, joined: int) -> int:
    for part in range(len(ends)):
        if ends[part, 0] >= 0:
            first, second = _root(parts, ends[part, 0]), _root(parts, ends[part, 1])
            if first != second:
                parts[first], edges[joined] = second, ends[part]
                joined += 1
    for point in range(len(parts)):
        parts[point] = _root(parts, point)
    return joined
