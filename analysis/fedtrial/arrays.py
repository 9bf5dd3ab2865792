"""Makes a data set from arrays, and from the index lists of any partitioner."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fedtrial.datafile import write_dataset
from fedtrial.dataset import NO_CLIENT, Array, Dataset, Features, Split
from fedtrial.errors import InputError, listing

Clients: TypeAlias = ArrayLike | Sequence[ArrayLike] | Mapping[Any, ArrayLike]

MAX_CLASSES = 65_536


def save_dataset(
    path: str | os.PathLike[str],
    features: ArrayLike,
    labels: ArrayLike,
    *,
    clients: Clients | None = None,
    groups: Mapping[str, ArrayLike] | None = None,
    test_features: ArrayLike | None = None,
    test_labels: ArrayLike | None = None,
    test_clients: Clients | None = None,
    test_groups: Mapping[str, ArrayLike] | None = None,
    regression: bool = False,
    class_names: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
    tokens: bool = False,
) -> None:
    """Writes arrays as a data file, which a study reads with `data: {name: file, path: ...}`.

    features: n x d, n x H x W or n x C x H x W. uint8 images are pixels, which fedtrial divides
        by 255. Anything else is stored as float32, unscaled.
    labels: n integers from 0, or n strings. With `regression`, n or n x k real targets.
    clients: one id for each row; or one list of row numbers for each client, in a list or in a
        dict by name. A training row in no list is left out; such a test row has no client.
    groups: for each name, one value for each row.
    test_features, test_labels, test_clients, test_groups: the same for the test rows.
    class_names: the classes in order; by default, string labels in sorted order.
    tokens: the features are n x length whole numbers, of which 0 is padding. The labels may then
        be n x length too, with a negative number at each position that has none.

    Raises ValueError on bad input, and then leaves `path` as it was.
    """
    if (test_features is None) != (test_labels is None):
        raise InputError("test_features and test_labels go together")
    if test_features is None and (test_clients is not None or test_groups):
        raise InputError("test_clients and test_groups need test_features")
    if clients is None and test_clients is not None:
        raise InputError("test_clients needs clients")
    if test_features is not None and set(groups or ()) != set(test_groups or ()):
        raise InputError("groups and test_groups must have the same names")
    if regression and class_names is not None:
        raise InputError("regression has no class_names")

    given = [("", features, labels, clients, groups or {})]
    if test_features is not None and test_labels is not None:
        given.append(("test_", test_features, test_labels, test_clients, test_groups or {}))
    xs = [as_features(x, f"{prefix}features") for prefix, x, *_ in given]
    for x in xs if tokens else ():
        if x.ndim != 2 or x.dtype.kind not in "iu" or x.min() < 0:
            raise InputError("tokens must be n x length whole numbers from 0")
    ys, owners, members = [], [], []
    for x, (prefix, _, y, owner, by_group) in zip(xs, given, strict=True):
        ys.append(_one_per_row(y, len(x), f"{prefix}labels", wide=regression or tokens))
        owners.append(None if owner is None else _owners(owner, len(x), f"{prefix}clients"))
        members.append(
            {k: _one_per_row(v, len(x), f"{prefix}groups[{k!r}]") for k, v in by_group.items()}
        )

    names = _strings(class_names)
    if regression:
        ys = [_as_reals(y, "labels").astype(np.float64) for y in ys]
    elif ys[0].ndim == 2:
        ys = [_position_labels(y, x.shape) for x, y in zip(xs, ys, strict=True)]
    else:
        names, ys = _classes(ys, names)
    client_ids = [] if owners[0] is None else _distinct(owners[0], "clients")
    if owners[-1] is not None:
        client_ids = list(dict.fromkeys(client_ids + _distinct(owners[-1], "test_clients")))
    levels = {k: _distinct(np.concatenate([m[k] for m in members]), k) for k in members[0]}

    splits: list[Split] = []
    for x, y, owner, by_group in zip(xs, ys, owners, members, strict=True):
        client = None if owner is None else _positions(owner, client_ids)
        rows = np.arange(len(x))
        if client is not None and not splits:
            rows = rows[client != NO_CLIENT]
        coded = {k: _positions(by_group[k], levels[k])[rows] for k in levels}
        splits.append(
            Split(Features([x], rows), y[rows], None if client is None else client[rows], coded)
        )
    dataset = Dataset(
        splits[0],
        splits[1] if len(splits) > 1 else None,
        class_names=names,
        client_names=_strings(client_ids),
        feature_names=_strings(feature_names),
        group_names={k: _strings(values) for k, values in levels.items()},
        has_tokens=tokens,
    )
    write_dataset(Path(path), dataset)
    if not regression and not tokens:
        _note_empty_classes(dataset)


def _note_empty_classes(dataset: Dataset) -> None:
    labels = np.concatenate([split.labels for split in dataset.splits.values()])
    counts = np.bincount(labels, minlength=len(dataset.class_names))
    if empty := [str(number) for number in np.flatnonzero(counts == 0)]:
        warnings.warn(
            f"classes count from 0, and of these {len(counts)} some have no rows: {listing(empty)}",
            stacklevel=3,
        )


def as_features(values: ArrayLike, what: str) -> Array:
    """Numbers in one of the two stored shapes: n x d, or n x C x H x W."""
    array = _as_reals(values, what)
    if array.ndim not in (2, 3, 4) or array.size == 0:
        raise InputError(f"{what} must be n x d, n x H x W or n x C x H x W, not {array.shape}")
    if array.ndim == 4 and array.shape[3] in (1, 3) and min(array.shape[1:3]) > 4:
        raise InputError(
            f"{what} of shape {array.shape} have channels last: use transpose(0, 3, 1, 2)"
        )
    return array[:, None] if array.ndim == 3 else array


def as_labels(values: ArrayLike, rows: int, what: str) -> Array:
    """One class number for each row."""
    array = _as_reals(_one_per_row(values, rows, what), what).astype(np.float64)
    bad = (array != np.floor(array)) | (array < 0) | (array >= MAX_CLASSES)
    if bad.any():
        raise InputError(
            f"{what}: row {bad.argmax()} is {array[bad][0]:g}, but classes are whole numbers "
            f"from 0 to {MAX_CLASSES - 1:,}"
        )
    return array.astype(np.int32)


def _position_labels(labels: Array, shape: tuple[int, ...]) -> Array:
    if labels.shape != shape or labels.dtype.kind not in "iu":
        raise InputError(f"labels for each position must be whole numbers of shape {shape}")
    unlabelled = (labels < 0).all(axis=1)
    if unlabelled.any():
        raise InputError(f"labels: row {unlabelled.argmax()} has no label at any position")
    return np.maximum(labels.astype(np.int64), -1)


def _as_reals(values: ArrayLike, what: str) -> Array:
    try:
        array = np.asarray(values)
        array = array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a dense array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be real numbers, not {array.dtype}")
    return array


def _one_per_row(values: ArrayLike, rows: int, what: str, wide: bool = False) -> Array:
    array = np.asarray(values)
    if array.shape == (rows, 1):
        array = array[:, 0]
    if array.shape[:1] != (rows,) or array.ndim > (2 if wide else 1) or 0 in array.shape[1:]:
        raise InputError(f"{what} has shape {array.shape}, but there are {rows} rows")
    missing = np.argwhere(pd.isna(array))
    if len(missing):
        raise InputError(f"{what}: row {missing[0, 0]} is missing")
    return array


def _classes(ys: list[Array], names: list[str]) -> tuple[list[str], list[Array]]:
    if len(set(names)) < len(names):
        raise InputError("class_names has a name twice")
    if not any(isinstance(y[0], str) for y in ys):
        return names, [as_labels(y, len(y), "labels") for y in ys]
    names = names or _distinct(ys[0], "labels")
    coded = [_positions(y, names) for y in ys]
    for y, codes in zip(ys, coded, strict=True):
        if codes.min() < 0:
            raise InputError(f"the label '{y[codes.argmin()]}' is not one of the classes")
    return names, coded


def _owners(clients: Clients, rows: int, what: str) -> Array:
    """Each row's client id, or None where index lists leave it out."""
    lists: Mapping[Any, Any]
    if isinstance(clients, Mapping):
        lists = clients
    elif isinstance(clients, list | tuple) and any(map(np.ndim, clients[:1])):
        lists = dict(enumerate(clients))
    else:
        return _one_per_row(np.asarray(clients), rows, what)
    owners = np.full(rows, None, dtype=object)
    uses = np.zeros(rows, dtype=np.int64)
    for name, listed in lists.items():
        indices = np.array(list(listed)) if isinstance(listed, set) else np.asarray(listed)
        if indices.size == 0:
            continue
        if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= rows:
            raise InputError(f"{what}[{name!r}] must hold row numbers from 0 to {rows - 1}")
        owners[indices] = name
        np.add.at(uses, indices, 1)
    if uses.max() > 1:
        raise InputError(f"{what}: row {uses.argmax()} is listed more than once")
    return owners


def _distinct(values: Array, what: str) -> list[Any]:
    try:
        return sorted(set(values.tolist()) - {None})
    except TypeError as error:
        raise InputError(f"{what} must be all numbers or all strings") from error


def _positions(values: Array, known: Sequence[Any]) -> Array:
    """Each value's place in `known`, or -1."""
    place = {value: index for index, value in enumerate(known)}
    return np.array([place.get(value, -1) for value in values.tolist()])


def _strings(values: Sequence[Any] | None) -> list[str]:
    return [] if values is None else [str(value) for value in values]
