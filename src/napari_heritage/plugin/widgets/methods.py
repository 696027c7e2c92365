"""The methods that the widgets offer."""

from napari_heritage.classification.cnn import CNN
from napari_heritage.classification.matcher import Matcher
from napari_heritage.classification.recommended.method import Recommended
from napari_heritage.classification.svm import SVM
from napari_heritage.learning.method import Method
from napari_heritage.spectra.measures import Measure

RECOMMENDED = "Recommended"
SVM_ENTRY = "SVM: support vector machine"
CNN_ENTRY = "CNN: convolutional network"
_MEASURE_NAMES: dict[Measure, str] = {
    "sam": "spectral angle",
    "ed": "Euclidean distance",
    "scm": "spectral correlation",
    "sid": "information divergence",
    "sss": "similarity scale",
    "sidsam": "SID with SAM",
    "sidscm": "SID with SCM",
    "jmsam": "Jeffries-Matusita with SAM",
}


def offered() -> dict[str, Method]:
    """Return each method with its defaults, by the name that the list shows."""
    learned: dict[str, Method] = {RECOMMENDED: Recommended(), SVM_ENTRY: SVM(), CNN_ENTRY: CNN()}
    return learned | {
        f"{measure.upper()}: {name}": Matcher(measure) for measure, name in _MEASURE_NAMES.items()
    }


def hidden_settings(method: object) -> set[str]:
    """Return the settings that the list has settled, or that mean nothing for this method."""
    if not isinstance(method, Matcher):
        return set()
    return {"measure"} if method.measure in ("sidsam", "sidscm", "jmsam") else {"measure", "form"}
