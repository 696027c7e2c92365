"""Readers, writers, layers and widgets for napari."""
