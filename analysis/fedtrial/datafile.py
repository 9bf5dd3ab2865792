"""Writes a data set in the HDF5 format that the C program reads."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fedtrial.dataset import Array, Dataset, Features, Split
from fedtrial.errors import InputError, quote
from fedtrial.hdf5 import create_array, creating, write_array
from fedtrial.progress import shown

CHUNKS_PER_WRITE = 16


def write_dataset(path: Path, dataset: Dataset) -> None:
    _check_consistent(dataset)
    with creating(path) as file:
        _check_room(path, dataset)
        for name, split in dataset.splits.items():
            _write_split(file, name, split, dataset)
        _write_names(file, "vocabulary", dataset.vocabulary)
        _write_names(file, "class_names", dataset.class_names)
        _write_names(file, "client_names", dataset.client_names)
        _write_names(file, "feature_names", dataset.feature_names)
        for name, names in dataset.group_names.items():
            _write_names(file, f"group_names/{name}", names)


def _check_consistent(dataset: Dataset) -> None:
    row_shape = dataset.train.features.shape[1:]
    for name, split in dataset.splits.items():
        shape = split.features.shape
        if 0 in shape:
            raise InputError(f"the {name} features are empty: their shape is {shape}")
        if shape[1:] != row_shape:
            raise InputError(f"test rows have shape {shape[1:]}, but train rows {row_shape}")
        if split.labels.shape[1:] != dataset.train.labels.shape[1:]:
            raise InputError("test and train rows have different numbers of targets")
        if dataset.class_names and split.labels.max() >= len(dataset.class_names):
            raise InputError(
                f"{name} has the label {split.labels.max()}, "
                f"but there are only {len(dataset.class_names)} classes, counted from 0"
            )
    if len(dataset.feature_names) not in (0, math.prod(row_shape)):
        raise InputError(
            f"{len(dataset.feature_names)} feature names for {math.prod(row_shape)} features"
        )
    for name in dataset.group_names:
        if name in ("", ".") or "/" in name:
            raise InputError(f"{quote(name)} cannot name a group: use letters, and no '/'")


def _check_room(path: Path, dataset: Dataset) -> None:
    all_features = [split.features for split in dataset.splits.values()]
    needed = sum(math.prod(each.shape) * each.dtype.itemsize for each in all_features)
    free = shutil.disk_usage(path.parent).free
    if needed > free:
        raise OSError(f"{path}: needs {needed / 1e9:.1f} GB, but {free / 1e9:.1f} GB are free")


def _write_split(file: h5py.File, name: str, split: Split, dataset: Dataset) -> None:
    if dataset.has_tokens:
        _write_features(file, f"{name}/tokens", split.features, np.dtype(np.int32))
    else:
        _write_features(file, f"{name}/features", split.features, split.features.dtype)
    if dataset.is_regression:
        with np.errstate(over="ignore"):
            targets = split.labels.astype(np.float32)
        _check_finite(f"{name}/targets", targets, split.features.rows)
        write_array(file, f"{name}/targets", targets)
    else:
        write_array(file, f"{name}/labels", split.labels.astype(np.int32))
    if split.client is not None:
        write_array(file, f"{name}/client", split.client.astype(np.int32))
    for group, members in split.groups.items():
        write_array(file, f"{name}/groups/{group}", members.astype(np.int32))


def _write_features(file: h5py.File, name: str, features: Features, dtype: np.dtype[Any]) -> None:
    stored = create_array(file, name, features.shape, dtype)
    step = stored.chunks[0] * CHUNKS_PER_WRITE
    for start in shown(range(0, len(features.rows), step), f"Writing {name}", "blocks"):
        values = features.dense(start, start + step)
        _check_finite(name, values, features.rows[start:])
        stored[start : start + step] = values


def _check_finite(name: str, values: Array, rows: Array) -> None:
    finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    if not finite.all():
        raise InputError(
            f"{name}: row {rows[finite.argmin()]} holds NaN, infinity or a number past float32"
        )


def _write_names(file: h5py.File, name: str, names: Sequence[str]) -> None:
    if names:
        # Fixed-length strings, since Fletcher32 refuses variable-length ones.
        encoded = [text.encode(errors="replace") for text in names]
        dtype = h5py.string_dtype("utf-8", max(map(len, encoded)) + 1)
        write_array(file, name, np.array(encoded, dtype=dtype))
