"""Small regions well inside each class of a map."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from napari_heritage.core.areas import Outline
from napari_heritage.core.regions import Region, Regions
from napari_heritage.core.typing import Indices

_PER_CLASS, _LONGEST_REACH = 3, 6


def inner_regions(labels: Indices, colours: Mapping[str, str]) -> Regions:
    """Return up to three squares per class, far from its outline and from one another."""
    edge = ndimage.maximum_filter(labels, 3, mode="constant") != ndimage.minimum_filter(
        labels, 3, mode="constant"
    )
    depth, regions = ndimage.distance_transform_cdt(~edge), []
    for number, (name, colour) in enumerate(colours.items(), 1):
        pixels = np.flatnonzero(labels == number)
        if not len(pixels):
            continue
        depths = depth.ravel()[pixels]
        reach = min(int(depths.max()), _LONGEST_REACH)
        deep = depths >= max(reach, depths.max() // 3)
        places = np.column_stack(np.divmod(pixels[deep], labels.shape[1]))
        chosen, apart = int(depths[deep].argmax()), np.full(len(places), np.inf)
        for _ in range(_PER_CLASS):
            top, left = places[chosen] - reach
            regions.append(
                Region(name, Outline.box(top, left, 2 * reach + 1, 2 * reach + 1), colour=colour)
            )
            apart = np.minimum(apart, np.abs(places - places[chosen]).max(axis=1))
            if apart[chosen := int(apart.argmax())] <= 2 * reach:
                break
    return Regions(regions)
