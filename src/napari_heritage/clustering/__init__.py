"""Finding structure without a library: hierarchical segmentation, OPTICS, and flaking."""
