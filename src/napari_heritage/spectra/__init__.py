"""Calibration, colour rendering, the eight measures and library statistics."""
