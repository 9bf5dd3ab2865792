"""Reads a pickled dict of NumPy arrays from an .npz archive without running anything it names.

Even NumPy's own constructors can be made to treat bytes as pointers, so the pickle gets inert
stand-ins for them, and arrays are then built from its bytes. That also reads the pickles of
NumPy 1 and 2 under either.
"""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from fedtrial.dataset import Array
from fedtrial.errors import InputError, quote

_ALLOWED = {
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar",
    "numpy.ndarray",
    "numpy.matrix",
    "numpy.dtype",
}


class _StandIn:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_StandIn]:
        if f"{module}.{name}" not in _ALLOWED:
            raise InputError(
                f"its pickle asks for {quote(f'{module}.{name}')}; only NumPy arrays are allowed"
            )
        return _StandIn


def load_pickled_entry(path: Path, entry: str) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive, archive.open(f"{entry}.npy") as file:
        np.lib.format.read_magic(file)
        _, _, dtype = np.lib.format.read_array_header_1_0(file)
        if not dtype.hasobject:
            raise InputError(f"{quote(entry)} is a plain array, not a dict of arrays")
        (content,) = _ArraysOnly(file).load().state[-1]  # an object array of one item
    return {key: _build(key, value) for key, value in content.items()}


def _build(key: str, value: object) -> Array:
    if isinstance(value, int | float):
        return np.array(value)
    if isinstance(value, list):
        is_plain = all(isinstance(item, int | float) for item in value)
        return np.array(value if is_plain else [_build(key, item) for item in value])
    if isinstance(value, _StandIn):
        if hasattr(value, "state"):
            _, shape, pickled_dtype, is_fortran, raw = value.state
        else:  # a scalar
            (pickled_dtype, raw), shape, is_fortran = value.arguments, (), False
        dtype = np.dtype(str(pickled_dtype.arguments[0]))
        if dtype.kind in "biuf":
            flat = np.frombuffer(raw, dtype.newbyteorder(pickled_dtype.state[1]))
            return flat.reshape(shape, order="F" if is_fortran else "C")
        if dtype.kind == "O" and isinstance(raw, list):
            return np.fromiter((_build(key, item) for item in raw), object, len(raw)).reshape(shape)
    raise InputError(f"{quote(key)} is not an array of numbers")
