"""A simulated relief mock-up like that of Mandal et al. (2023): stripes over four elevations."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_heritage.core.areas import Outline, Painted
from napari_heritage.core.cube import Cube
from napari_heritage.core.library import Library
from napari_heritage.core.regions import Region, Regions, Role
from napari_heritage.core.typing import Array, Floats, Indices, Mask
from napari_heritage.samples.paints import simulated_paints
from napari_heritage.samples.texture import texture
from napari_heritage.spectra.kubelka_munk import layered

_PIXEL_MM = 0.4
_STRIPE, _GAP, _SECTION, _TARGET_STEP = 16, 8, 70, 8
_ELEVATIONS_MM = {"flat": 0.0, "2.5 mm": 2.5, "5 mm": 5.0, "10 mm": 10.0}
_TARGET = (0.99, 0.5, 0.25, 0.12)
_LAMP_SLOPE = 1.0  # 45 degrees, from the top of the image.
_FULL_SCALE = 3400
_DARK_COUNTS = 110


@dataclass(frozen=True, eq=False)
class Relief:
    """A simulated scan and what is known about it.

    Attributes
    ----------
    cube, raw : Cube
        As reflectance, and as the 12-bit counts of a camera.
    regions : Regions
        A lit training square of 10 x 10 pixels per class, and the four steps of the target.
    truth : Regions
        Every stripe, grouped by elevation, with the cast shadows as a group of their own.
    labels : integer array of shape (lines, samples)
        The truth as an image: `i + 1` is `paints.names[i]`, and 0 is the target.
    shadow : boolean array of shape (lines, samples)
    paints : Library
        The spectra that it was made from.
    """

    cube: Cube
    raw: Cube
    regions: Regions
    truth: Regions
    labels: Indices
    shadow: Mask
    paints: Library


def relief(
    paints: Library | None = None, *, shadow_light: float = 0.2, random_state: int = 0
) -> Relief:
    """Simulate a scan of painted stripes that cross ridges under a raking lamp.

    The simulation has shading, cast shadows, light bounced from neighbouring paint, gloss,
    uneven thickness over the ground, and the camera's shot and read noise.

    Parameters
    ----------
    paints : Library, optional
        The first spectrum is the ground, and each of the others a stripe.
    shadow_light : float
        The share of the light that reaches a cast shadow.
    """
    paints = simulated_paints() if paints is None else paints
    random = np.random.default_rng(random_state)
    width = (len(paints) - 1) * (_STRIPE + _GAP) + _GAP + _STRIPE
    stripe, within = np.divmod(np.arange(width) - _STRIPE, _STRIPE + _GAP)
    columns = np.where(
        (stripe >= 0) & (within < _STRIPE) & (stripe < len(paints) - 1), stripe + 1, 0
    )
    height = _height_profile()
    classes = np.broadcast_to(columns, (len(height), width))
    surface = _painted_surface(paints.spectra, classes, random)
    radiance, shadowed = _lit(surface, height, shadow_light, random)

    steps = np.repeat(_TARGET, _TARGET_STEP)[None, :, None]
    target = np.broadcast_to(steps, (len(height), steps.size, surface.shape[2]))
    scene = np.concatenate([radiance, target], axis=1, dtype=np.float32)
    counts, response = _recorded(scene, random)
    labels = np.pad(classes + 1, ((0, 0), (0, steps.size))).astype(np.uint16)
    shadow = shadowed[:, None] & (labels > 0)
    reflectance = (counts - np.float32(_DARK_COUNTS)) / response
    cube = Cube(reflectance, paints.wavelengths, name="simulated relief")
    raw = Cube(counts, paints.wavelengths, name="simulated relief (raw)")
    regions = _drawn_regions(paints, columns, len(height))
    return Relief(cube, raw, regions, _truth(paints, labels, shadow), labels, shadow, paints)


def _height_profile() -> Floats:
    """Return the height of each line in mm: a rounded ridge in each section."""
    along = np.linspace(-1, 1, _SECTION) + 0.42
    ridge = np.cos(np.pi / 2 * (along / 0.5).clip(-1, 1)) ** 2
    return np.concatenate([elevation * ridge for elevation in _ELEVATIONS_MM.values()])


def _painted_surface(spectra: Floats, classes: Indices, random: np.random.Generator) -> Floats:
    """Lay each paint over the ground in brush strokes, by Kubelka's hyperbolic solution."""
    paints = spectra.clip(0.005, 0.98)
    thickness = 3.5 * np.exp(0.3 * texture(classes.shape, (9, 1.2), random))[..., None]
    return layered(paints[classes], thickness, paints[0])


def _lit(
    surface: Floats, height: Floats, shadow_light: float, random: np.random.Generator
) -> tuple[Floats, Mask]:
    """Return what the camera sees, relative to a flat white, and which lines are in shadow."""
    slope = np.gradient(height, _PIXEL_MM)
    sunline = height + _LAMP_SLOPE * _PIXEL_MM * np.arange(len(height))
    shadowed = sunline < np.maximum.accumulate(sunline) - 1e-9
    tilt = np.arctan(slope)[:, None] + 0.03 * texture(surface.shape[:2], (3, 0.8), random)
    lamp = np.arctan(1 / _LAMP_SLOPE)
    reached = ndimage.gaussian_filter1d(1.0 - shadowed, 0.8)[:, None]
    direct = reached * np.cos(tilt - lamp).clip(0) / np.cos(lamp)
    # The light in a hollow has mostly bounced off the paint around it.
    enclosed = ndimage.gaussian_filter1d(np.abs(np.sin(np.arctan(slope))), 8)[:, None, None]
    surroundings = ndimage.uniform_filter(surface, (1, 25, 1))
    ambient = shadow_light * (1 - 0.7 * enclosed + 1.2 * enclosed * surroundings)
    gloss = 0.12 * reached * np.exp(-(((tilt - lamp / 2) / 0.09) ** 2))
    light = (1 - shadow_light) * direct[..., None] + ambient
    return surface * light.astype(np.float32) + gloss[..., None].astype(np.float32), shadowed


def _recorded(scene: Floats, random: np.random.Generator) -> tuple[Array, Floats]:
    """Return counts, and the counts of a white, for a camera that is weak at both ends."""
    position = np.linspace(-1, 1, scene.shape[2], dtype=np.float32)
    response = _FULL_SCALE * (0.12 + 0.88 * np.cos(position * 1.45) ** 2) / np.float32(1.35)
    signal = scene * response
    noise = np.sqrt(0.12 * signal + 4) * random.standard_normal(scene.shape, np.float32)
    return (signal + noise + _DARK_COUNTS).round().clip(0, 4095).astype(np.uint16), response


def _drawn_regions(paints: Library, columns: Indices, lines: int) -> Regions:
    def box(name: str, top: int, left: int, size: tuple[int, int], role: Role) -> Region:
        return Region(name, Outline.box(top, left, *size), role)

    squares = [
        replace(
            box(
                name,
                8 + 14 * (index % 4),
                int(np.argmax(columns == index)) + 3,
                (10, 10),
                "training",
            ),
            group="flat",
            colour=paints.colours[name],
        )
        for index, name in enumerate(paints.names)
    ]
    steps = [
        box(f"{value * 100:g} %", 0, len(columns) + index * _TARGET_STEP + 1, (lines, 6), "white")
        for index, value in enumerate(_TARGET)
    ]
    return Regions([*squares, *steps])


def _truth(paints: Library, labels: Indices, shadow: Mask) -> Regions:
    section = np.arange(len(labels))[:, None] // _SECTION
    parts = {name: (section == index) & ~shadow for index, name in enumerate(_ELEVATIONS_MM)}
    shape = (labels.shape[0], labels.shape[1])
    return Regions(
        Region(
            name,
            Painted(shape, np.flatnonzero(part & (labels == index + 1))),
            "truth",
            group,
            paints.colours[name],
        )
        for index, name in enumerate(paints.names)
        for group, part in (parts | {"shadow": shadow}).items()
    )
