"""Reads a table from whichever kind of file holds it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from fedtrial.errors import InputError, reading
from fedtrial.tables.delimited import SEPARATORS, read_delimited
from fedtrial.tables.header import Header
from fedtrial.tables.table import Table
from fedtrial.tables.typed import read_excel, read_parquet


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: str | None = None


def read_table(path: Path, dialect: Dialect, header: Header) -> Table:
    with reading(path, "a table"):
        match path.suffix.lower():
            case ".parquet" | ".pq":
                return read_parquet(path, dialect.decimal or ".")
            case ".xlsx" | ".xlsm":
                table = read_excel(path, header, dialect.sheet, dialect.decimal or ".")
            case ".xls" | ".ods" | ".xlsb":
                raise InputError("this kind of workbook is not read; save it as .xlsx or CSV")
            case _:
                separators = dialect.separator or SEPARATORS
                table = read_delimited(path, header, separators, dialect.encoding)
    for place, name in enumerate(table.names[1:], 1):  # pandas and R leave the first unnamed
        if not name:
            column = table.column_at(place)
            column.refuse(column.where(bool), "is in a column without a name")
    return table


def names_of_files(paths: Sequence[Path]) -> list[str]:
    """What tells each path from the others: processed.va.data among its like gives `va`."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a file is given twice")
    if len(paths) == 1:
        return [paths[0].stem]
    words = [re.split(r"([/._ -])", str(path.absolute())) for path in paths]
    start = _shared_length(words)
    rests = [each[start:] for each in words]
    end = _shared_length([rest[::-1] for rest in rests])
    return [
        "".join(rest[: len(rest) - end]) or path.stem
        for rest, path in zip(rests, paths, strict=True)
    ]


def _shared_length(lists: Sequence[Sequence[str]]) -> int:
    return len([*takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))])
