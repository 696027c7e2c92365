"""Simulated spectra of the paper's ten paints and their ground, from known absorption features.

Each is a Kubelka-Munk K/S made of bands and edges at the positions that are characteristic of
the pigment. The strengths are chosen to look like paint, and are not measurements.
"""

import numpy as np
from scipy.special import expit

from napari_heritage.core.library import Library
from napari_heritage.core.typing import Floats
from napari_heritage.spectra.kubelka_munk import opaque


def simulated_paints(wavelengths: Floats | None = None) -> Library:
    """Return one simulated spectrum per paint, by default in the paper's 186 bands."""
    nm = np.linspace(400, 1000, 186) if wavelengths is None else wavelengths

    def band(centre: float, width: float, strength: float) -> Floats:
        return np.asarray(strength * np.exp(-(((nm - centre) / width) ** 2) / 2))

    def edge(centre: float, width: float, strength: float) -> Floats:
        return np.asarray(strength * expit((centre - nm) / width))

    paints = {
        # Calcium sulphate in glue, which absorbs a little in the violet.
        "gesso ground": ("#cdbb9a", 0.016 + edge(400, 30, 0.12) + band(1000, 25, 0.008)),
        # The two ligand-field bands of octahedral Cr(III).
        "viridian": ("#17a58a", 0.3 + band(425, 30, 7) + band(625, 48, 14) + band(700, 45, 1.5)),
        # Co(II) in a stannate: one broad band in the orange.
        "cerulean blue": (
            "#42c4f4",
            0.09 + band(600, 38, 3.5) + band(655, 22, 1.6) + edge(410, 20, 1),
        ),
        # Fe(II) to Fe(III) charge transfer in celadonite.
        "green earth": (
            "#8fae3c",
            1.1 + edge(455, 32, 5) + band(745, 75, 1.3) + band(950, 90, 0.7),
        ),
        # Goethite: an edge near 545 nm, and bands near 650 and 920 nm.
        "yellow ochre light": (
            "#f0b000",
            0.2 + edge(495, 21, 6) + band(655, 35, 0.14) + band(920, 75, 0.3),
        ),
        # The triplet of tetrahedral Co(II).
        "cobalt blue": (
            "#3f6fff",
            0.05 + band(545, 20, 5) + band(585, 19, 7) + band(628, 19, 7) + band(480, 50, 0.7),
        ),
        # The S3 radical anion near 600 nm.
        "ultramarine deep": ("#7a3fd0", 0.25 + band(598, 58, 17) + band(390, 25, 2.5)),
        # Almost featureless.
        "lead white": ("#f4f4f4", 0.007 + edge(380, 18, 0.08)),
        # The band gap of mercury sulphide, near 600 nm.
        "vermilion": ("#ee2a24", 0.06 + edge(570, 8.5, 11)),
        # Haematite, darkened throughout by manganese oxides.
        "burnt umber": ("#8a4f26", 2.6 + edge(560, 35, 9) + edge(720, 90, 3) + band(870, 60, 0.4)),
        # Carbon absorbs everywhere.
        "ivory black": ("#5c5c66", 15 + edge(700, 200, 5)),
    }
    ratio = np.array([k_over_s for _, k_over_s in paints.values()])
    colours = {name: colour for name, (colour, _) in paints.items()}
    return Library(opaque(ratio), paints, nm, colours=colours)
