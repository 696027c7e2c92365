"""Unmixing by constrained least squares."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from napari_heritage.core.settings import setting
from napari_heritage.core.typing import Floats
from napari_heritage.learning.method import Examples, Monitor, State
from napari_heritage.spectra.kubelka_munk import Domain, into
from napari_heritage.unmixing.method import Unmixer, pure_spectra
from napari_heritage.unmixing.nnls import NonNegativeFit

_EVEN_ODDS_SHARE = 0.1


@dataclass(eq=False, repr=False)
class LeastSquares(Unmixer):
    """Fits each pixel as a sum of the pure pigments, with no negative amount.

    The shares are those amounts, scaled to sum to 1. The presence is no true probability: it is
    `share / (share + 0.1)`, so the usual threshold of 0.5 asks for a share of 10 %.

    Parameters
    ----------
    domain : {"absorbance", "reflectance", "k/s"}
        What is taken to add up: glazes, areas side by side, or opaque mixtures.
    sum_to_one : bool
        Whether the amounts themselves must sum to 1.
    """

    refits_freely: ClassVar[bool] = True

    domain: Domain = setting(
        "absorbance",
        "Mix in",
        "Absorbance for glazes, reflectance for areas, K/S for opaque paint.",
    )
    sum_to_one: bool = setting(False, "Sum to one", "Forbid a brighter or darker fit.")

    @property
    def title(self) -> str:
        """A short name for layers and tables."""
        return "least squares"

    def _learn(self, examples: Examples, monitor: Monitor) -> None:
        self._restore(
            {"members": pure_spectra(into(self.domain, examples.spectra), examples.mixtures)}
        )

    def state(self) -> State:
        """Return the pure spectra."""
        return {"members": self.fit_.members}

    def _restore(self, state: State) -> None:
        self.fit_ = NonNegativeFit(state["members"], self.sum_to_one)

    def estimate(self, block: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the presence and the share of each pigment, and the residual."""
        shares, residual = self.fit_(into(self.domain, block))
        shares /= (shares @ np.ones(shares.shape[1], np.float32)).clip(1e-30)[:, None]
        return shares / (shares + np.float32(_EVEN_ODDS_SHARE)), shares, residual
