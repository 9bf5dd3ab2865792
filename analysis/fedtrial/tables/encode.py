"""Turns one column into features, with statistics from the training rows alone."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from fedtrial.dataset import Array, Block
from fedtrial.tables.categories import UNSEEN, Spelling, find_categories
from fedtrial.tables.column import Column
from fedtrial.tables.typed import NESTED
from fedtrial.text import hash_texts

MAX_CATEGORIES = 256  # enough for the world's countries
FEW = 20  # so few different values prove nothing about ids
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}\b")


@dataclass(frozen=True)
class Encoded:
    note: str
    block: "Block | None" = None
    names: list[str] = field(default_factory=list)


def mostly_different(distinct: int, rows: int) -> bool:
    return distinct > FEW and 2 * distinct > rows


@dataclass(frozen=True)
class Rows:
    """The numbers of the rows that are imported. The others are left out."""

    train: Array
    test: Array

    def count(self, flags: Array) -> int:
        return int(flags[self.train].sum() + flags[self.test].sum())


def _standardised_by_client(numbers: Array, train: Array, clients: Array, overall: Array) -> Array:
    """A client without a training value keeps the `overall` scaling."""
    own = pd.Series(numbers[train]).groupby(clients[train])
    deviations = own.std(ddof=0).where(own.min() < own.max(), np.inf)
    mean, deviation = (each.reindex(clients).to_numpy() for each in (own.mean(), deviations))
    return np.where(
        np.isnan(numbers), 0, np.where(np.isnan(mean), overall, (numbers - mean) / deviation)
    )


def encode_numbers(
    name: str, numbers: Array, rows: Rows, scale: str, clients: Array | None
) -> Encoded:
    missing, train = np.isnan(numbers), rows.train
    known = numbers[train][~missing[train]]
    if not len(known):
        return Encoded("left out: no values in the training rows")
    if scale == "none":
        scaled, note = np.where(missing, known.mean(), numbers), "number, unscaled"
    elif known.min() == known.max():
        scaled, note = np.zeros_like(numbers), "number, constant in the training rows"
    else:
        mean, deviation = known.mean(), known.std()
        scaled = np.where(missing, 0, (numbers - mean) / deviation)
        note = f"number, mean {mean:.6g}, deviation {deviation:.6g}"
        if scale == "client" and clients is not None:
            scaled = _standardised_by_client(numbers, train, clients, scaled)
            note = "number, standardised by client"
    if FEW < len(known) == len(np.unique(known)) and (known == np.rint(known)).all():
        note += "; all values differ, so --drop it if it is an id"
    if count := rows.count(missing):
        note += f"; {count:,} missing, set to the mean"
    columns = {name: scaled} | ({f"{name} is missing": missing} if missing[train].any() else {})
    return Encoded(note, np.column_stack([*columns.values()]).astype(np.float32), [*columns])


def encode_categories(column: Column, kept: Rows, spelling: Spelling) -> Encoded:
    train = kept.train
    if NESTED in column.values:
        raise column.error("holds lists or images; --drop it, or use `import images`")
    found = find_categories(column, train, spelling)
    count = len(found.names)
    if spelling == Spelling.LOOSE:
        dates = column.where(_DATE.match)
        if 2 * dates.sum() > column.where(bool).sum():
            column.refuse(dates, "is a date; make it a number, or use --drop or --categorical")
        if count > MAX_CATEGORIES or mostly_different(count, len(train)):
            raise column.error(
                f"has {count:,} different values in {len(train):,} training rows, like an id or "
                "free text; name it in --drop, --text, --client or --categorical"
            )
    rows = np.flatnonzero(found.codes != UNSEEN)
    ones = np.ones(len(rows), dtype=np.float32)
    block = csr_matrix((ones, (rows, found.codes[rows])), shape=(len(found.codes), count))
    note = found.describe("categories")
    if unseen := kept.count(found.codes == UNSEEN):
        note += f"; {unseen:,} other rows have a value never seen in training, set to zeros"
    return Encoded(note, block, [f"{column.name}={name}" for name in found.names])


def encode_text(column: Column, width: int) -> Encoded:
    block = hash_texts(column.values, width)[column.codes]
    names = [f"{column.name}#{index}" for index in range(width)]
    return Encoded(f"text, {width:,} hashed features", block, names)
