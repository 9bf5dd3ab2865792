"""Reads a table from Excel or Parquet, whose cells have types, as the text that they stand for."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fedtrial.errors import InputError, listing, needing, quote
from fedtrial.progress import shown
from fedtrial.tables.column import fold
from fedtrial.tables.header import HEADER_LINES, Header
from fedtrial.tables.table import Record, Table, pack

ROWS_PER_BATCH = 1 << 14
NESTED = "(nested values)"


def _text(value: object, mark: str) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value).replace("\0", "")
    text = repr(value).removesuffix(".0")
    # With a fourth decimal, 1.234 cannot be taken for a number of thousands.
    return (text + "0" * (text[-4:-3] == ".")).replace(".", mark)


def read_parquet(path: Path, mark: str) -> Table:
    with pq.ParquetFile(path) as file:
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        names = [n for n in file.schema_arrow.names if not (n in index and n.startswith("__index"))]
        packed: list[list[str]] = [[] for _ in names]
        rows = file.metadata.num_rows
        batches = file.iter_batches(ROWS_PER_BATCH, columns=names)
        for batch in shown(batches, f"Reading {path.name}", "batches", -(-rows // ROWS_PER_BATCH)):
            for parts, column in zip(packed, batch.columns, strict=True):
                parts.append("\0".join(_parquet_cells(column, mark)))
    if not rows:
        raise InputError("the table has no rows")
    return Table(path, "", [fold(name) for name in names], np.arange(1, rows + 1), packed)


def _parquet_cells(column: Any, mark: str) -> list[str]:
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return [NESTED] * len(column)
    if not pa.types.is_floating(column.type):
        return [_text(value, mark) for value in column.to_pylist()]
    texts = pc.replace_substring_regex(pc.cast(column, pa.string()), r"(\.\d{3})$", r"\10")
    cells: list[str] = pc.fill_null(pc.replace_substring(texts, ".", mark), "").to_pylist()
    return cells


def read_excel(path: Path, header: Header, sheet: str | None, mark: str) -> Table:
    with needing("openpyxl", "excel"):
        from openpyxl import load_workbook
    with (
        closing(load_workbook(path, read_only=True, data_only=True)) as values,
        closing(load_workbook(path, read_only=True)) as formulas,
    ):
        titles = [each.title for each in values.worksheets]
        chosen = [title for title in titles if sheet is None or fold(title) == fold(sheet)]
        if not chosen:
            raise InputError(f"no sheet {quote(sheet or '')} among {listing(titles, 30)}")
        rows = {title: _records(values[title], formulas[title], mark) for title in chosen}
        heads = {title: list(islice(records, HEADER_LINES)) for title, records in rows.items()}
        firsts = {
            title: first
            for title, head in heads.items()
            if head and (first := head[0] if header.is_absent else header.find(head))
        }
        if not firsts:
            raise header.not_found([*heads.values()])
        if len(firsts) > 1:
            raise InputError(f"the sheets {listing([*firsts])} all fit; choose one with --sheet")
        ((title, first),) = firsts.items()
        if header.is_absent:
            names = header.names_for(max(heads[title], key=lambda row: len(row[1])))
        else:
            names = first[1]
        body = (
            (line, cells + [""] * (len(names) - len(cells)))
            for line, cells in chain(heads[title], rows[title])
            if header.is_absent or line > first[0]
        )
        return pack(path, "", names, body)


def _records(values: Any, formulas: Any, mark: str) -> Iterator[Record]:
    """The rows that are not blank, each without its empty last cells."""
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some programs record too small a size
    pairs = zip(values.values, formulas.values, strict=True)
    for line, (stored, typed) in enumerate(pairs, 1):
        for value, formula in zip_longest(stored, typed):
            if value is None and formula is not None and '""' not in str(formula):
                raise InputError(
                    f"line {line}: the formula {quote(str(formula))} has no stored value; "
                    "open the file in a spreadsheet program, and save it again"
                )
        cells = [_text(value, mark) for value in stored]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield line, cells
