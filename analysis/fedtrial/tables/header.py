"""Finds a table's header, or names the columns of a table that has none."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fedtrial.errors import InputError, listing, quote
from fedtrial.tables.column import fold
from fedtrial.tables.numeric import is_missing, is_number
from fedtrial.tables.table import Record

HEADER_LINES = 200
NO_HEADER = "if there is no header, use `import table` with --columns or --no-header"


@dataclass(frozen=True)
class Header:
    """What the user has said about the header."""

    key: str  # a column that it must name
    columns: Sequence[str] = ()  # the names for a table without one
    present: bool | None = None
    # What a first row of numbers alone is met with, when `present` is not given.
    on_numbers: Literal["refuse", "warn"] = "refuse"

    @property
    def is_absent(self) -> bool:
        return bool(self.columns) or self.present is False

    def names_for(self, first: Record) -> list[str]:
        line, cells = first
        if self.columns and (len(cells) < len(self.columns) or any(cells[len(self.columns) :])):
            raise InputError(
                f"line {line} has {len(cells)} cells, but --columns names {len(self.columns)}"
            )
        return list(self.columns) or [str(place) for place in range(len(cells))]

    def find(self, records: Sequence[Record]) -> Record | None:
        """The first full row that names the key."""
        for place, (line, cells) in enumerate(full_rows(records)):
            names = [fold(cell) for cell in cells if cell.strip()]
            if self.key not in names:
                continue
            if all(is_number(name) or is_missing(name) for name in names):
                problem = f"line {line} names the column {quote(self.key)}, but holds only numbers"
                if place > 0:
                    raise InputError(f"{problem}; {NO_HEADER}")
                if not (self.present or self.on_numbers == "warn"):
                    raise InputError(f"{problem}; {NO_HEADER}; if it is the header, give --header")
                if not self.present:
                    warnings.warn(
                        f"{problem}, and is taken for the header; {NO_HEADER}", stacklevel=1
                    )
            return line, cells
        return None

    def not_found(self, readings: Sequence[Sequence[Record]]) -> InputError:
        """`readings` has the file's first rows under each separator, or in each sheet."""
        rows = [cells for records in readings for _, cells in full_rows(records)]
        names = max(
            ([fold(cell) for cell in cells if cell.strip()] for cells in rows), key=len, default=[]
        )
        if not names:
            return InputError("the file is empty")
        advice = (
            f"a header row is needed; {NO_HEADER}"
            if len(names) > 1
            else "if it has columns, give --separator"
        )
        return InputError(
            f"no column {quote(self.key)}; the first full row has {listing(names, 30)} ({advice})"
        )


def full_rows(records: Sequence[Record]) -> list[Record]:
    """Leaves out titles and "key, value" lines, which fill few of the table's columns."""
    kept = []
    for index, (line, cells) in enumerate(records):
        widths = Counter(len(later) for _, later in records[index : index + 20])
        if 2 * sum(bool(cell.strip()) for cell in cells) >= widths.most_common(1)[0][0]:
            kept.append((line, cells))
    return kept
