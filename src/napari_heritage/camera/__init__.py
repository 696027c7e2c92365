"""True colour from a camera. docs/colour.md explains the models."""
