"""Simulated objects whose truth is known."""

from napari_heritage.samples.film import Film, film
from napari_heritage.samples.mockup import Mockup, mockup
from napari_heritage.samples.mural import Mural, mural
from napari_heritage.samples.relief import Relief, relief
from napari_heritage.samples.rock_art import RockArt, rock_art

__all__ = [
    "Film",
    "Mockup",
    "Mural",
    "Relief",
    "RockArt",
    "film",
    "mockup",
    "mural",
    "relief",
    "rock_art",
]
