"""A table's cells as text, whichever kind of file they came from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from fedtrial.dataset import Array
from fedtrial.errors import InputError, listing, quote
from fedtrial.progress import shown
from fedtrial.tables.column import Column, fold

Record: TypeAlias = tuple[int, list[str]]  # the line that it starts on, and its cells

CELLS_PER_BATCH = 1 << 18
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str  # empty unless the file is delimited text
    names: list[str]  # folded
    lines: Array
    packed: list[list[str]]  # by column, batches of cells joined by NUL: about the file's size

    def require(self, name: str) -> None:
        if name not in self.names:
            raise InputError(
                f"{self.path}: no column {quote(name)} among {listing(self.names, 30)}"
            )

    def text(self, name: str) -> str:
        """A column's cells as they were written, joined by NUL."""
        self.require(name)
        places = [place for place, other in enumerate(self.names) if other == name]
        if len(places) > 1:
            raise InputError(
                f"{self.path}: columns {places[0] + 1} and {places[1] + 1} are both called "
                f"{quote(name)}; rename one, or --drop both"
            )
        return "\0".join(self.packed[places[0]])

    def column(self, name: str) -> Column:
        return Column.of(name, self.text(name).split("\0"), self.path, self.lines)

    def column_at(self, place: int) -> Column:
        cells = "\0".join(self.packed[place]).split("\0")
        return Column.of(self.names[place] or f"#{place + 1}", cells, self.path, self.lines)

    def with_constant(self, name: str, cell: str) -> "Table":
        cells = ["\0".join([cell] * len(self.lines))]
        return replace(self, names=[*self.names, name], packed=[*self.packed, cells])


def pack(path: Path, separator: str, header: list[str], rows: Iterator[Record]) -> Table:
    names = [fold(cell) for cell in header]
    named = max(place for place, name in enumerate(names) if name) + 1
    names = names[:named]
    packed: list[list[str]] = [[] for _ in names]
    lines = []
    # Files that were joined end to end repeat their header. A row of numbers may just look like it.
    repeated = None if all(map(str.isdigit, header)) else header
    rows = shown((row for row in rows if row[1] != repeated), f"Reading {path.name}", "rows")
    while batch := list(islice(rows, max(16, CELLS_PER_BATCH // named))):
        for line, cells in batch:
            if len(cells) != named and (len(cells) < named or any(map(str.strip, cells[named:]))):
                between = f" separated by {separator!r}" if separator else ""
                raise InputError(
                    f"line {line}: expected {named} cells{between}, but found "
                    f"{len(cells)}: {quote((separator or ',').join(cells))}"
                )
        by_column = zip(*(cells for _, cells in batch), strict=False)
        for parts, column in zip(packed, by_column, strict=False):
            parts.append("\0".join(column))
        lines.append(np.array([line for line, _ in batch]))
        last = batch[-1]
    if not lines:
        raise InputError("the table has no rows")
    table = Table(path, separator, names, np.concatenate(lines), packed)
    _refuse_totals(table, last)
    return table


def _refuse_totals(table: Table, last: Record) -> None:
    line, cells = last
    for place, cell in enumerate(cells):
        if _TOTAL.fullmatch(cell.strip()):
            alike = table.column_at(place).where(_TOTAL.fullmatch)
            if alike.sum() == 1:
                raise InputError(f"line {line}: {quote(cell)} marks a row of totals; delete it")
