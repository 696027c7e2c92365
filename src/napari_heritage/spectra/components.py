"""Principal components, and the minimum noise fraction transform."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from napari_heritage.core.typing import Floats


@dataclass(frozen=True, eq=False)
class Components:
    """`(spectra - mean) @ axes` gives the components, with `variances` in falling order."""

    mean: Floats
    axes: Floats
    variances: Floats

    def __call__(self, spectra: Floats, count: int) -> Floats:
        axes = self.axes[:, :count].astype(spectra.dtype)
        return np.asarray((spectra - self.mean.astype(spectra.dtype)) @ axes)


def components(spectra: Floats, noise: Floats | None = None) -> Components:
    """Fit PCA or, given samples of the noise, MNF, whose variances are in units of the noise."""
    covariance, against = np.atleast_2d(np.cov(spectra, rowvar=False)), None
    if noise is not None:
        # Noiseless or repeated bands must not get an infinite weight.
        floor = 1e-9 * np.trace(covariance) / len(covariance) + 1e-30
        against = noise.T.astype(float) @ noise / len(noise)
        against += np.eye(len(against)) * (floor + 1e-3 * np.trace(against) / len(against))
    variances, axes = (each[..., ::-1] for each in eigh(covariance, against))
    # The sign of an axis is arbitrary, and must not depend on the linear algebra library.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return Components(spectra.mean(axis=0, dtype=float), axes, variances.clip(0))
