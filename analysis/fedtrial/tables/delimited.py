"""Reads a table from a delimited text file."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from fedtrial.errors import InputError, quote, reading
from fedtrial.tables.header import HEADER_LINES, Header
from fedtrial.tables.table import Record, Table, pack

SEPARATORS = ",;\t|"
MAX_CELL_CHARACTERS = 1 << 24


def read_delimited(path: Path, header: Header, separators: str, encoding: str) -> Table:
    lines = _lines(path, encoding)
    head = list(islice(lines, HEADER_LINES))
    readings: dict[str, list[Record]] = {separator: [] for separator in separators}
    for separator, records in readings.items():
        with suppress(InputError):  # reading the rows reports it, if this is the separator
            records.extend(_records(head, separator, 1, strict=False))
    if header.is_absent and any(readings.values()):
        # The comma comes last, since beside another separator it is a decimal mark.
        splitting = [s for s, rows in readings.items() if all(len(row) > 1 for _, row in rows)]
        separator = min(splitting, key=lambda each: each == ",", default=separators[0])
        names = header.names_for(readings[separator][0])
        return pack(path, separator, names, _records(chain(head, lines), separator, 1))
    # Under a wrong separator every line is one cell, so such a header is the last resort.
    found = {s: row for s, records in readings.items() if (row := header.find(records))}
    is_one_column = all(len(cells) == 1 for rows in readings.values() for _, cells in rows[:1])
    for separator, (start, names) in found.items():
        if sum(bool(name.strip()) for name in names) > 1 or (
            is_one_column and len(found) == len(readings)
        ):
            rows = _records(chain(head[start - 1 :], lines), separator, start)
            next(rows)
            return pack(path, separator, names, rows)
    raise header.not_found([*readings.values()])


def read_headless(path: Path, names: Sequence[str], comment: str) -> Table:
    """Reads a comma-separated table whose columns are known."""
    with reading(path, "a table"):
        records = _records(_lines(path, "utf-8"), ",", 1)
        rows = (record for record in records if not record[1][0].startswith(comment))
        return pack(path, ",", list(names), rows)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            for line in file:
                yield line.lstrip("\ufeff").replace("\0", "")
    except UnicodeError as error:
        raise InputError(
            f"not {encoding} text; save it as CSV in UTF-8, or give its --encoding "
            "(such as cp1252 or utf-16)"
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {quote(encoding)} is not a known text encoding") from error


def _records(
    lines: Iterable[str], separator: str, first: int, strict: bool = True
) -> Iterator[Record]:
    """The records that are not blank."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f'line {line}: a quoted cell does not end properly ({error}); write " inside one as ""'
        ) from error
