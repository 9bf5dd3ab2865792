"""fedtrial's HDF5 files: versioned, checksummed, and replaced whole."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from fedtrial.atomic import replacing
from fedtrial.errors import InputError

FORMAT_VERSION = 2
CHUNK_BYTES = 1 << 20


@contextmanager
def creating(path: Path) -> Iterator[h5py.File]:
    if path.is_dir() or (path.exists() and path.stat().st_size and not h5py.is_hdf5(path)):
        raise InputError(f"{path}: exists and is not an HDF5 file, so it is left alone")
    # No file is changed once it has its name, and locks fail on some cluster file systems.
    with replacing(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        yield file


def create_array(
    file: h5py.File, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> h5py.Dataset:
    rows = min(shape[0], max(1, CHUNK_BYTES // (math.prod(shape[1:]) * dtype.itemsize)))
    return file.create_dataset(
        name, shape, dtype, chunks=(rows, *shape[1:]), fletcher32=True, track_times=False
    )


def write_array(file: h5py.File, name: str, values: NDArray[Any]) -> None:
    create_array(file, name, values.shape, values.dtype)[...] = values


@contextmanager
def opening(path: Path, remedy: str) -> Iterator[h5py.File]:
    """Opens a file that the program wrote. Damage met inside the block ends with the remedy."""
    try:
        # Python's own handle: HDF5 refuses a file that h5py has open elsewhere with other locking.
        stream = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        with stream, h5py.File(stream) as file:
            version = int(file.attrs["format_version"])
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path}: has format version {version}, but this package reads up to "
                    f"{FORMAT_VERSION}; install a newer one"
                )
            yield file
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path}: damaged, or not fedtrial's ({error}); {remedy}") from error


def text_attribute(file: h5py.File, name: str) -> str:
    return bytes(file.attrs[name]).decode(errors="replace")
