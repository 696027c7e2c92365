"""Several pigments per pixel. docs/mixtures.md explains the methods."""
