"""`python -m napari_heritage` is the `napari-heritage` command."""

from napari_heritage.cli import main

main()
