"""A simulated raw photo of painted rock, with a ColorChecker Classic in it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_heritage.core.photo import Photo
from napari_heritage.core.typing import Floats
from napari_heritage.samples.paints import simulated_paints
from napari_heritage.samples.texture import texture
from napari_heritage.spectra.colorimetry import weights
from napari_heritage.spectra.rendering import import_colour

_SHAPE, _FULL_SCALE = (600, 800), 16_000


@dataclass(frozen=True, eq=False)
class RockArt:
    """The photo, the centres of its chart's corner patches, the chart's name, and XYZ (D50)."""

    photo: Photo
    corners: Floats
    chart: str
    xyz: Floats


def rock_art(*, random_state: int = 0) -> RockArt:
    """Simulate a camera with bell-shaped sensitivities, flare and noise, in daylight."""
    from skimage import draw, transform

    random, nm, colour = (
        np.random.default_rng(random_state),
        np.arange(400.0, 701, 10),
        import_colour(),
    )
    paints = simulated_paints(nm).named(
        "gesso ground", "yellow ochre light", "burnt umber", "vermilion"
    )
    ground, ochre, umber, red = paints.spectra
    rust = (0.35 + 0.15 * texture(_SHAPE, (30, 50), random)).clip(0, 1)[..., None]
    scene = ((1 - rust) * 0.55 * ground + rust * ochre) * (
        1 + 0.06 * texture(_SHAPE, (2, 3), random)
    )[..., None]
    figure = np.zeros(_SHAPE)
    for line, sample, *size, turn in (
        *(
            (200, 300, 42, 115, 0),
            (135, 420, 55, 17, -0.5),
            (95, 460, 15, 38, -0.2),
            (55, 425, 45, 4, 0.5),
        ),
        *(
            (295, along, 80, 8, lean)
            for along, lean in ((215, -0.3), (245, 0.1), (355, -0.1), (390, 0.4))
        ),
    ):
        figure[draw.ellipse(line, sample, *size, _SHAPE, turn)] = 1
    cover = (
        ndimage.gaussian_filter(figure, 2) * (0.85 + 0.1 * texture(_SHAPE, (3, 3), random))
    ).clip(0, 1)[..., None]
    scene = (1 - cover) * scene + cover * (0.75 * umber + 0.25 * red)

    corners = np.array([(400, 480), (385, 720), (535, 735), (545, 470)], float)
    onto_chart = transform.estimate_transform(
        "projective", corners, np.array([(0, 0), (0, 5), (3, 5), (3, 0)])
    )
    places = onto_chart(np.indices(_SHAPE).reshape(2, -1).T).reshape(*_SHAPE, 2)
    cell, board = (
        places.round().astype(int),
        (np.abs(places - (1.5, 2.5)) < (2.15, 3.15)).all(axis=2),
    )
    inside = (
        board
        & (np.abs(places - cell) < 0.42).all(axis=2)
        & ((cell >= 0) & (cell < (4, 6))).all(axis=2)
    )
    curves = np.array(
        [
            np.interp(nm, each.wavelengths, each.values)
            for each in colour.SDS_COLOURCHECKERS["BabelColor Average"].values()
        ]
    )
    scene[board], scene[inside] = 0.025, curves[cell[inside] @ (6, 1)]

    sensor = np.exp(-(((nm[:, None] - (600, 535, 462)) / (32, 42, 30)) ** 2) / 2) + 0.02
    rgb = scene @ (sensor / sensor.sum(axis=0)) * (0.38, 0.7, 0.5) + 0.003
    stored = _FULL_SCALE * (rgb + 0.006 * np.sqrt(rgb) * random.standard_normal(rgb.shape))
    photo = Photo(stored.round().clip(0).astype(np.uint16), _FULL_SCALE, "simulated rock art")
    return RockArt(photo, corners, "Classic, before November 2014", scene @ weights(nm, "D50", 2))
