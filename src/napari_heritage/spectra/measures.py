"""The eight spectral measures of Mandal et al. (2023).

All are distances: smaller is closer. docs/methods.md has the formulas.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from napari_heritage.core.errors import InputError, quoted
from napari_heritage.core.typing import Floats

Measure = Literal["ed", "sam", "scm", "sid", "sss", "sidsam", "sidscm", "jmsam"]
Form = Literal["tan", "sin"]
MEASURES: tuple[Measure, ...] = get_args(Measure)

# Table I. These suit the paper's ten paints in 186 bands of reflectance.
PAPER_THRESHOLDS = dict(zip(MEASURES, (0.9, 0.1, 0.8, 0.03, 1.1, 0.003, 0.005, 0.09), strict=True))


class References:
    """Reference spectra, prepared for comparing many pixels with them by one measure."""

    def __init__(self, spectra: Floats, measure: Measure, form: Form = "tan") -> None:
        from napari_heritage.core import lanes
        from napari_heritage.spectra import measure_kernels as kernels

        for given, choices in ((measure, MEASURES), (form, get_args(Form))):
            if given not in choices:
                raise InputError(f"'{given}' is unknown; choose one of {quoted(choices, 8)}.")
        self._measure, self._sine = measure, form == "sin"
        self._count, self._bands = spectra.shape
        self._described = np.zeros(
            (kernels.PLANES, self._bands + kernels.EXTRA_ROWS, lanes.padded(self._count)),
            np.float32,
        )
        tile = lanes.aligned(self._bands, lanes.WIDTH)
        kernels.describe(MEASURES.index(measure), *lanes.as_matrix(spectra), tile, self._described)

    def nearest(self, block: Floats) -> tuple[Floats, Floats]:
        """Return the number, from 1, of each pixel's nearest reference, and the distance to it.

        The number is 0 where the measure is undefined (NaN) or infinite for every reference.
        """
        best, _ = self._compare(block, keep=0)
        return best[0], self._finished(best[1])

    def distances(self, block: Floats) -> Floats:
        """Return every distance, as (pixels, references)."""
        return self._finished(self._compare(block, keep=self._count)[1].T)

    def _compare(self, block: Floats, keep: int) -> tuple[Floats, Floats]:
        from napari_heritage.core import lanes
        from napari_heritage.spectra import measure_kernels as kernels

        if block.ndim != 2 or block.shape[1] != self._bands:
            raise InputError(
                f"Spectra of shape {block.shape} cannot be compared with references of "
                f"{self._bands} bands; resample one to the other's wavelengths."
            )
        count = len(block)
        best = np.empty((2, lanes.padded(count)), np.float32)
        distances = np.empty((keep, best.shape[1]), np.float32)
        scratch = lanes.aligned(kernels.PLANES + 1, self._described.shape[1], lanes.WIDTH)
        kernels.compare(
            MEASURES.index(self._measure),
            self._sine,
            *lanes.as_matrix(block),
            self._described,
            self._count,
            scratch[-1, : self._bands],
            scratch[:-1],
            np.zeros((2, 4, lanes.WIDTH), np.float32),
            best,
            distances,
        )
        return best[:, :count], distances[:, :count]

    def _finished(self, values: Floats) -> Floats:
        """Take the roots and angles that the kernel leaves out, since they change no order."""
        if self._measure == "ed":
            return np.sqrt(values)
        if self._measure in ("sam", "scm"):
            return 2 * np.arcsin(np.minimum(np.sqrt(values) / 2, 1))
        return values


def distances(
    spectra: ArrayLike, references: ArrayLike, measure: Measure = "sam", *, form: Form = "tan"
) -> Floats:
    """Return the distance from every spectrum to every reference.

    Parameters
    ----------
    spectra : array_like of shape (n, bands)
    references : array_like of shape (k, bands)
    measure : {"ed", "sam", "scm", "sid", "sss", "sidsam", "sidscm", "jmsam"}
        Angles are in radians.
    form : {"tan", "sin"}
        How the three hybrids use their angle.

    Returns
    -------
    float32 array of shape (n, k)
        NaN where the measure is undefined, such as the correlation of a constant spectrum.
    """
    rows, others = (np.atleast_2d(np.asarray(each, np.float32)) for each in (spectra, references))
    if others.ndim != 2 or not others.size:
        raise InputError(f"The references have shape {others.shape}; give (spectra, bands).")
    return References(others, measure, form).distances(rows)
