"""Any scikit-learn classifier as a method."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from napari_heritage.classification.recommended.method import Recommended
from napari_heritage.core.errors import InputError
from napari_heritage.core.typing import Array, Floats
from napari_heritage.learning.method import Examples, Method, Monitor


@dataclass(eq=False, repr=False)
class Foreign(Method):
    """Labels come from `predict`, and the score from `predict_proba` where there is one."""

    fewest_classes: ClassVar[int] = 2

    estimator: Any = None

    @property
    def title(self) -> str:
        """The estimator's class."""
        return type(self.estimator).__name__

    def _learn(self, examples: Examples, monitor: Monitor) -> None:
        estimator = clone(self.estimator, safe=False)
        settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
        unseeded = {
            key: 0
            for key, value in settings.items()
            if key.endswith("random_state") and value is None
        }
        if unseeded:
            estimator.set_params(**unseeded)
        try:
            estimator.fit(examples.spectra, examples.targets)
        except ValueError as error:
            raise InputError(f"{self.title} cannot learn from this library: {error}") from error
        self.estimator_ = estimator

    def decide(self, block: Floats) -> tuple[Array, Floats]:
        """Return the estimator's own prediction."""
        found = np.asarray(self.estimator_.predict(block.copy())).astype(int).ravel()
        if not hasattr(self.estimator_, "predict_proba"):
            return found + 1, np.ones(len(block))
        return found + 1, self.class_scores(block)[np.arange(len(block)), found]

    def class_scores(self, block: Floats) -> Floats:
        """Return probabilities, or 1 for the predicted class of an estimator that has none."""
        if hasattr(self.estimator_, "predict_proba"):
            return np.asarray(self.estimator_.predict_proba(block.copy()))
        return np.where(
            self.decide(block)[0][:, None] == np.arange(len(self.classes_)) + 1, 1, np.nan
        )


def as_method(method: Any) -> Method:
    """Return a classifier of ours as it is, wrap any other, and take None for the recommended."""
    if method is None:
        return Recommended()
    if isinstance(method, type) or not all(hasattr(method, each) for each in ("fit", "predict")):
        raise InputError(
            f"{method!r} is not a classifier; give one such as Matcher('sam') or SVM()."
        )
    return method if isinstance(method, Method) else Foreign(method)
