"""The recommended classifier. docs/methods.md explains it as a whole."""
