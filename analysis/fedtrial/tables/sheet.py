"""Tables of training rows and of test rows, read as one."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fedtrial.dataset import Array
from fedtrial.tables.column import Column
from fedtrial.tables.numeric import parse_numbers, plain_numbers, proven_mark
from fedtrial.tables.table import Table


class Sheet:
    """Rows run through the tables in turn. Columns are matched by name."""

    def __init__(
        self,
        training: Sequence[Table],
        testing: Sequence[Table],
        decimal: str | None,
        numeric: Sequence[str],
    ):
        """`numeric` lists the columns that may show which decimal mark a file uses."""
        self.training_tables, self.tables = training, [*training, *testing]
        sizes = [len(table.lines) for table in self.tables]
        self.in_training_tables = np.arange(sum(sizes)) < sum(sizes[: len(training)])
        self._decimal = decimal
        self._numeric = numeric
        self._marks: dict[str, str | None] = {}

    def column(self, name: str) -> Column:
        return Column.join([table.column(name) for table in self.tables])

    def plain_numbers(self, name: str) -> Array | None:
        """The quick way for the usual column of numbers; None if it needs a closer look."""
        parts = [None if self._decimal == "," else plain_numbers(t.text(name)) for t in self.tables]
        read = [part for part in parts if part is not None]
        return np.concatenate(read) if len(read) == len(parts) else None

    def numbers(self, name: str, advice: str) -> Array:
        return np.concatenate(
            [
                parse_numbers(
                    table.column(name), self._decimal, partial(self._mark, table.separator), advice
                )
                for table in self.tables
            ]
        )

    def _mark(self, separator: str, unclear: str) -> str | None:
        if separator == "," and "." in unclear:
            return self._proven(separator) or "."
        return self._proven(separator)

    def _proven(self, separator: str) -> str | None:
        # Files with one separator were most likely saved with one decimal mark.
        if separator not in self._marks:
            alike = [table for table in self.tables if table.separator == separator]
            columns = (table.column(name) for table in alike for name in self._numeric)
            self._marks[separator] = proven_mark(columns)
        return self._marks[separator]
