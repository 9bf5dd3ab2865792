"""Reads cells as categories."""

import re
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from fedtrial.dataset import Array
from fedtrial.errors import listing, quote
from fedtrial.tables.column import Column
from fedtrial.tables.numeric import is_missing

UNSEEN = -1
EMPTY_NAME = "(empty)"
_NUMBER = re.compile(r"[-+]?[0-9]{1,40}(\.[0-9]*|,0{1,2})?([eE][-+]?[0-9]{1,2})?")


class Spelling(Enum):
    """Which cells are one category."""

    LOOSE = auto()  # letter case and a final full stop do not count, and 1.0 is 1
    WORDS_AS_WRITTEN = auto()  # only numbers may be spelt in several ways
    AS_WRITTEN = auto()


@dataclass(frozen=True)
class Categories:
    names: list[str]
    codes: Array  # for each row, an index into names, or UNSEEN
    merged: tuple[str, str] | None  # an example of two spellings taken for one

    def describe(self, plural: str) -> str:
        text = f"{len(self.names):,} {plural} ({listing(self.names)})"
        if self.merged:
            rare, usual = map(quote, self.merged)
            text += f"; {rare} read as {usual}"
            text += (
                ""
                if _NUMBER.fullmatch(self.merged[0])
                else " (--categorical keeps spellings apart)"
            )
        return text


def find_categories(column: Column, rows: Array, spelling: Spelling) -> Categories:
    """The categories that occur in `rows`, sorted, each under its commonest spelling."""
    numeric = all(_NUMBER.fullmatch(value) or is_missing(value) for value in column.values)
    exact = spelling == Spelling.AS_WRITTEN or (spelling != Spelling.LOOSE and not numeric)
    keys = [_key(value, numeric, exact) for value in column.values]
    counts = np.bincount(column.codes[rows], minlength=len(keys)).tolist()
    spellings: dict[tuple[Decimal, str], Counter[str]] = defaultdict(Counter)
    for key, value, count in zip(keys, column.values, counts, strict=True):
        if count:
            spellings[key][value] += count
    names: list[str] = []
    merged, place = None, {}
    for key in sorted(spellings):
        usual, *others = (value for value, _ in spellings[key].most_common())
        if others:
            merged = (others[0], usual)
        if key[0].is_finite() and not (exact or usual.isdigit()):
            usual = f"{key[0].normalize():f}"
        place[key] = len(names)
        names.append(usual or EMPTY_NAME)
    for (number, first), (other, second) in pairwise(place):
        if number == other and number.is_finite():
            warnings.warn(
                f"column {quote(column.name)}: {quote(first)} and {quote(second)} are kept as two "
                "categories; `import table` takes them for one",
                stacklevel=1,
            )
            break
    return Categories(names, np.array([place.get(k, UNSEEN) for k in keys])[column.codes], merged)


def _key(value: str, numeric: bool, exact: bool) -> tuple[Decimal, str]:
    """Decimal, because ids can have more digits than a float keeps."""
    if numeric and not is_missing(value):
        return Decimal(value.replace(",", ".")), value if exact else ""
    return Decimal("Infinity"), value if exact else value.casefold().removesuffix(".") or value
