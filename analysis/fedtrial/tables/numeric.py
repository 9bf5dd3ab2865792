"""Reads cells as numbers, under either decimal mark."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedtrial.dataset import Array
from fedtrial.tables.column import Column

FLOAT32_MAX = float(np.finfo(np.float32).max)

# Words that usually mean a missing value. Among numbers, so do the weaker signs below.
MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?"})
_MISSING = MISSING_WORDS | {"", "none", "-", "."}


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '\u2019][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return re.compile(rf"[-+\u2212]?{digits}(?:[eE][-+]?[0-9]+)?")


_GRAMMAR = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("\u2212", "-", ", '\u2019"),
    ",": str.maketrans("\u2212,", "-.", ". '\u2019"),
}
# A number, perhaps with a unit, a currency, brackets or a bound: 5 kg, $12, (1.5), <0.1.
_RESEMBLES = re.compile(
    r"(?:usd|eur|gbp|chf|r\$)?\W{0,3}\d[\d.,'\u2019 ]*(?:e[-+]?\d+)?(?:\D{1,12}|\D{0,11}m[23])?"
    r"|[-+]?inf(?:inity)?",
    re.IGNORECASE,
)
_NOT_BARE = re.compile(r"[^-+.0-9eE\0]")
_CLEAR_POINT = re.compile(r"\.(?![0-9]{3}(?:\0|$))|(?<![0-9])0\.")  # not a thousands mark
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)\b.*", re.IGNORECASE)


def is_missing(value: str) -> bool:
    return value.casefold() in _MISSING


def is_number(value: str) -> bool:
    return any(grammar.fullmatch(value) for grammar in _GRAMMAR.values())


def plain_numbers(cells: str) -> Array | None:
    """Converts a column at once, if its NUL-joined cells are bare numbers with a clear point."""
    if _NOT_BARE.search(cells) or ("." in cells and not _CLEAR_POINT.search(cells)):
        return None
    texts = pc.list_flatten(pc.split_pattern(pa.array([cells], pa.large_string()), "\0"))
    try:
        converted = pc.cast(pc.if_else(pc.equal(texts, ""), None, texts), pa.float64())
    except pa.ArrowInvalid:
        return None
    numbers: Array = converted.to_numpy(zero_copy_only=False)
    return None if (np.abs(numbers) > FLOAT32_MAX).any() else numbers


def holds_numbers(column: Column) -> bool:
    """Whether half of the different values, or of the cells, are numbers or nearly so."""
    if not any(_misfits(column, ".")):
        return True
    votes = np.array([_vote(value) for value in column.values])
    return bool(votes.any() and (votes.sum() >= 0 or votes[column.codes].sum() >= 0))


def _vote(value: str) -> int:
    if _RESEMBLES.fullmatch(value) and not _ORDINAL.fullmatch(value):
        # A bound may be a category, like <=50K, or a measurement, like <0.1.
        return 0 if value[0] in "<>\u2264\u2265" else 1
    return 0 if is_missing(value) else -1


def proven_mark(columns: Iterable[Column]) -> str | None:
    """The decimal mark of all the columns that can be read in only one way, if they agree."""
    marks = {fits[0] for fits in map(_fitting_marks, columns) if len(fits) == 1}
    return marks.pop() if len(marks) == 1 else None


def parse_numbers(
    column: Column, mark: str | None, likely_mark: Callable[[str], str | None], advice: str
) -> Array:
    """Each row's number, NaN where missing.

    Without a `mark` the cells decide. Where they cannot, as with 1.234, `likely_mark` is given
    such a cell and may.
    """
    fits = _fitting_marks(column, mark or ".,")
    if not fits:
        best = mark or min(".,", key=lambda each: len(list(_misfits(column, each))))
        bad = column.where(set(_misfits(column, best)).__contains__)
        column.refuse(bad, f"is not a plain number with the decimal mark '{best}'; {advice}")
    mark = fits[0]
    if len(fits) == 2 and (unclear := column.where(_has_unclear_mark)).any():
        mark = likely_mark(column.values[column.codes[unclear.argmax()]]) or ""
        if not mark:
            column.refuse(
                unclear, "may have decimals or thousands; give --decimal . or --decimal ,"
            )
    texts = "\0".join(column.values).translate(_TO_PYTHON[mark]).split("\0")
    distinct = [
        np.nan if is_missing(value) else float(text)
        for value, text in zip(column.values, texts, strict=True)
    ]
    numbers: Array = np.array(distinct)[column.codes]
    column.refuse(np.abs(numbers) > FLOAT32_MAX, "is too large for float32")
    return numbers


def _misfits(column: Column, mark: str) -> Iterator[str]:
    return filterfalse(is_missing, filterfalse(_GRAMMAR[mark].fullmatch, column.values))


def _fitting_marks(column: Column, marks: str = ".,") -> list[str]:
    return [mark for mark in marks if not any(_misfits(column, mark))]


def _has_unclear_mark(value: str) -> bool:
    return len(value) > 1 and ("." in value or "," in value)
