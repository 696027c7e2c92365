"""Five simulated frames of colour film, whose three dyes have faded unevenly."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_heritage.core.cube import Cube
from napari_heritage.core.typing import Floats, Indices
from napari_heritage.samples.texture import texture

# What is left of the yellow, magenta and cyan dyes, and the density of a brown stain.
_STAGES = {
    "sound": (1.0, 1.0, 1.0, 0.0),
    "cyan fading": (0.95, 0.95, 0.55, 0.0),
    "pink": (0.9, 0.85, 0.15, 0.0),
    "yellow": (0.8, 0.3, 0.08, 0.0),
    "stained": (0.9, 0.85, 0.2, 0.9),
}
_PROGRESS = (-1.1, 0.5, -0.4, 0.9, 0.3)
_FULL_SCALE = 10_000


@dataclass(frozen=True, eq=False)
class Film:
    """Simulated scans. In each of `labels`, `i + 1` is the stage `names[i]`."""

    frames: list[Cube]
    labels: list[Indices]
    names: list[str]


def film(shape: tuple[int, int] = (400, 480), bands: int = 48, *, random_state: int = 0) -> Film:
    """Simulate one scene on five frames, with fronts of fading, stains, grain and noise."""
    random, nm = np.random.default_rng(random_state), np.linspace(380, 780, bands)
    peaks, widths = np.array([(440, 545, 660, 380), (42, 40, 55, 170)])[..., None]
    dyes = np.exp(-(((nm - peaks) / widths) ** 2) / 2).astype(np.float32)

    def field(grain: float) -> Floats:
        coarse = texture((100, 120), (grain, grain), random)
        return np.asarray(ndimage.zoom(coarse, np.divide(shape, coarse.shape), order=1))

    # The picture has objects with sharp outlines, each a little different in colour.
    objects = np.tanh(8 * field(6))
    picture = np.stack([0.7 * (1 + 0.06 * objects + 0.04 * field(4)) for _ in range(3)], axis=2)
    frames, truth = [], []
    for number, progress in enumerate(_PROGRESS, 1):
        labels = np.digitize(progress + 0.9 * field(14) + 0.2 * field(3), (-0.8, 0, 0.9)) + 1
        labels[field(8) + 0.2 * field(2) + progress / 2 > 1.7] = 5
        left = np.array(list(_STAGES.values()), np.float32)[labels - 1]
        density = ndimage.gaussian_filter(left, (shape[0] / 250, shape[0] / 250, 0))
        density[..., :3] *= picture * (1 + 0.03 * random.standard_normal(picture.shape, np.float32))
        stored = np.empty((*shape, bands), np.uint16)
        for line, dense in zip(stored, density, strict=True):
            values = 0.03 + 0.85 * np.exp(np.float32(-2.303) * dense @ dyes)
            line[:] = _FULL_SCALE * (
                values + 0.005 * random.standard_normal(values.shape, np.float32)
            ).clip(0)
        frames.append(Cube(stored, nm, name=f"simulated frame {number}").scaled(1 / _FULL_SCALE))
        truth.append(labels.astype(np.uint8))
    return Film(frames, truth, list(_STAGES))
