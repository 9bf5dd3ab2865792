"""Reads a group of equally long columns."""

from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray


def read_table(group: h5py.Group) -> pd.DataFrame:
    """Text comes as categories in order of appearance, so that a million rows stay small."""
    columns = {name: group[name] for name in group}  # unlike items(), this fails on damage
    return pd.DataFrame(
        {
            _heading(name): _categories(column[:]) if column.dtype.kind == "S" else column[:]
            for name, column in columns.items()
            if isinstance(column, h5py.Dataset) and column.ndim == 1
        },
        # Copying joins the columns, without which pandas warns of a wide table at every change.
        copy=len(columns) > 50,
    )


def _heading(name: str | bytes) -> str:
    """h5py leaves a name that is not UTF-8 as bytes. Escapes keep two such names apart."""
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name


def _categories(texts: NDArray[Any]) -> "pd.Categorical[str]":
    # Equal texts stand together, so only the first of each stretch is decoded.
    is_first = np.ones(len(texts), dtype=bool)
    is_first[1:] = texts[1:] != texts[:-1]
    firsts = pd.Index([text.decode(errors="replace") for text in texts[is_first]], dtype=str)
    codes, names = firsts.factorize()
    return pd.Categorical.from_codes(codes[is_first.cumsum() - 1], names)
