"""Cubes, libraries, regions, results, and the block engine that feeds every method."""
