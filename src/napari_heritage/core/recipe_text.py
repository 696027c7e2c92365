"""Paint recipes as people type them: "azurite 2, kaolinite 1", or "azurite + malachite"."""

import re
import unicodedata
from collections.abc import Container, Iterable
from typing import NamedTuple

import numpy as np

_NUMBER = r"[-\N{MINUS SIGN}]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:e-?\d+)?(?:/[1-9]\d*)?"
_UNIT = r"%|parts?|pts?|[mk]?g|ml|drops?"
_AMOUNT = rf"(?P<amount>{_NUMBER})\s*(?P<unit>{_UNIT})?"
_AMOUNT_LAST = re.compile(rf"(?P<name>.+?)(?:\s*[:=(]\s*|\s+){_AMOUNT}\)?", re.I | re.S)
_AMOUNT_FIRST = re.compile(rf"{_AMOUNT}\s+(?:of\s+|x\s+)?(?P<name>.+)", re.I)
_RATIO = re.compile(rf"(.+?)[\s,(]+({_NUMBER}(?:\s*:\s*{_NUMBER})+)\)?")
# A comma between digits is a decimal mark. Quotes and brackets keep a name together.
_SEPARATOR = r"[+;&]|,(?!\d)|(?<!\d),|\s(?:and|over)\s"
_KEPT = r'"[^"]*"|\([^()]*\)'


class Term(NamedTuple):
    """One ingredient. The amount is NaN where none is given."""

    name: str
    amount: float = np.nan
    unit: str = ""


def key(name: str) -> str:
    """Return what two spellings of one name have in common."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def terms(text: str, known: Container[str] = ()) -> list[Term]:
    """Take a recipe apart. A name whose `key` is known keeps any number that it ends in."""
    if ratio := _RATIO.fullmatch(text.strip()):
        names, amounts = _split(ratio[1], rf"{_SEPARATOR}|[:/]"), ratio[2].split(":")
        if len(names) == len(amounts):
            return [Term(_bare(n), _number(a)) for n, a in zip(names, amounts, strict=True)]
    return [_term(piece, known) for piece in _split(text, _SEPARATOR)]


def names_in(text: str) -> list[str]:
    """Take a list of names apart."""
    return [_bare(piece) for piece in _split(text, _SEPARATOR)]


def written(ingredients: Iterable[tuple[str, float]]) -> str:
    """Return a recipe that `terms` reads back."""
    listed = [(_protected(name), amount) for name, amount in ingredients]
    if any(np.isnan(amount) for _, amount in listed):
        return " + ".join(name for name, _ in listed)
    return ", ".join(f"{name} {amount:.6g}" for name, amount in listed)


def _split(text: str, separator: str) -> list[str]:
    hidden = re.sub(_KEPT, lambda found: "_" * len(found[0]), text)
    cuts = [0, *(end for each in re.finditer(separator, hidden) for end in each.span()), len(text)]
    pieces = (text[start:stop].strip() for start, stop in zip(cuts[::2], cuts[1::2], strict=True))
    return [piece for piece in pieces if piece]


def _term(piece: str, known: Container[str]) -> Term:
    if key(piece) not in known and (
        found := _AMOUNT_LAST.fullmatch(piece) or _AMOUNT_FIRST.fullmatch(piece)
    ):
        unit = (found["unit"] or "").lower().rstrip("s")
        return Term(_bare(found["name"]), _number(found["amount"]), unit)
    return Term(_bare(piece))


def _number(text: str) -> float:
    top, _, bottom = text.replace(",", ".").replace("\N{MINUS SIGN}", "-").partition("/")
    return float(top) / float(bottom or 1)


def _bare(name: str) -> str:
    quoted = re.fullmatch(r'"(.*)"', name.strip(), re.S)
    return quoted[1].replace('""', '"') if quoted else name.strip()


def _protected(name: str) -> str:
    plain = re.fullmatch(r"[^\W\d][\w\- ]*", name) and not re.search(rf"{_SEPARATOR}|\s\d", name)
    return name if plain else '"{}"'.format(name.replace('"', '""'))
