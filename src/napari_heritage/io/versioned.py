"""The mark by which our own files state their kind and the version of their format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari_heritage.core.errors import InputError


def mark(kind: str, version: int) -> dict[str, Any]:
    """Return the entries that open a document."""
    return {"format": f"napari-heritage {kind}", "version": version}


def require_mark(document: Any, path: Path, kind: str, version: int) -> None:
    """Refuse another kind of file, or a format from a later release."""
    if not isinstance(document, dict) or document.get("format") != mark(kind, version)["format"]:
        raise InputError(f"'{path.name}' is not a napari-heritage {kind} file; choose one that is.")
    if document["version"] > version:
        raise InputError(
            f"'{path.name}' has format version {document['version']}, and this release reads up "
            f"to {version}; update napari-heritage."
        )


@contextmanager
def undamaged(path: Path, kind: str) -> Iterator[None]:
    """Report whatever goes wrong while a document is taken apart as damage to the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"'{path.name}' is damaged or is no {kind} file ({error}); "
            "copy it again or save it anew."
        ) from error
