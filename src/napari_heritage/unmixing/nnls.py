"""Non-negative least squares for many spectra with one library."""

import numpy as np

from napari_heritage.core.lanes import inlined, summing_kernel
from napari_heritage.core.typing import Floats, Indices

# The weight of the row that makes the amounts sum to 1, relative to the spectra.
_SUM_WEIGHT = 1e3


class NonNegativeFit:
    """Lawson and Hanson's method, as in `scipy.optimize.nnls`, on the normal equations."""

    def __init__(self, members: Floats, sum_to_one: bool = False) -> None:
        self.members = np.asarray(members, float)
        # Projecting on an orthonormal basis in float32 loses no more than the data's own rounding.
        basis, upper = np.linalg.qr(self.members.T)
        self._basis, self._upper = basis.astype(np.float32), upper
        self._pull = sum_to_one * _SUM_WEIGHT**2 * float(np.square(upper).sum()) / len(members)
        self._gram = upper.T @ upper + self._pull

    def __call__(self, block: Floats) -> tuple[Floats, Floats]:
        """Return the amounts, and the root mean square of what they leave unexplained."""
        projected = block @ self._basis
        amounts = np.zeros((len(block), len(self._gram)))
        _solve_all(self._gram, projected @ self._upper + self._pull, amounts)
        missed = projected - amounts @ self._upper.T
        squares = _squares(block) - _squares(projected) + _squares(missed)
        return amounts.astype(np.float32), np.sqrt(squares.clip(0) / block.shape[1])


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


@inlined
def _factor(
    gram: Floats, right: Floats, used: Indices, at: int, lower: Floats, half: Floats
) -> bool:
    """Add row `at` to the Cholesky factor, with its diagonal inverted, and to the half solution."""
    member = used[at]
    pivot, rest = gram[member, member], right[member]
    for column in range(at):
        value = gram[member, used[column]]
        for earlier in range(column):
            value -= lower[at, earlier] * lower[column, earlier]
        value *= lower[column, column]
        lower[at, column] = value
        pivot -= value * value
        rest -= value * half[column]
    if pivot <= 1e-14 * gram[member, member]:
        return False
    lower[at, at] = 1 / np.sqrt(pivot)
    half[at] = rest * lower[at, at]
    return True


@inlined
def _substitute(lower: Floats, half: Floats, count: int, trial: Floats) -> None:
    for row in range(count - 1, -1, -1):
        value = half[row]
        for later in range(row + 1, count):
            value -= lower[later, row] * trial[later]
        trial[row] = value * lower[row, row]


@summing_kernel
def _solve_all(gram: Floats, rights: Floats, amounts: Floats) -> None:
    size = len(gram)
    lower, half, trial = np.empty((size, size)), np.empty(size), np.empty(size)
    used, barred = np.empty(size, np.uintp), np.empty(size, np.bool_)
    scale = 1 / np.sqrt(np.diag(gram) + 1e-300)
    for pixel in range(len(rights)):
        right, amount, count = rights[pixel], amounts[pixel], 0
        least = 0.0
        for member in range(size):
            barred[member] = False
            least = max(least, 1e-13 * abs(right[member]) * scale[member])
        for _ in range(5 * size):
            best, steepest = -1, least
            for member in range(size):
                if amount[member] == 0 and not barred[member]:
                    slope = right[member]
                    for slot in range(count):
                        slope -= gram[member, used[slot]] * trial[slot]
                    if slope * scale[member] > steepest:
                        best, steepest = member, slope * scale[member]
            if best < 0:
                break
            used[count] = best
            if not _factor(gram, right, used, count, lower, half) or half[count] <= 0:
                barred[best] = True
                continue
            count += 1
            while True:
                # Go towards the unconstrained solution, and drop what reaches zero on the way.
                _substitute(lower, half, count, trial)
                step, blocking = 1.0, -1
                for slot in range(count):
                    now = amount[used[slot]]
                    if trial[slot] <= 0 and now <= step * (now - trial[slot]):
                        step, blocking = now / max(now - trial[slot], 1e-300), slot
                for slot in range(count):
                    amount[used[slot]] += step * (trial[slot] - amount[used[slot]])
                if blocking < 0:
                    break
                amount[used[blocking]] = 0
                count -= 1
                for slot in range(blocking, count):
                    used[slot] = used[slot + 1]
                    _factor(gram, right, used, slot, lower, half)
