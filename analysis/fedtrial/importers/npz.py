"""A NumPy archive with keys like MedMNIST's `train_images` or Keras's `x_train`."""

import re
from pathlib import Path

import numpy as np

from fedtrial.arrays import as_features
from fedtrial.dataset import Array, Dataset
from fedtrial.errors import InputError, listing, quote, reading
from fedtrial.importers.arrays import Rows, Task, dataset_of

ROLES = {
    "features": {"x", "images", "image", "features", "data", "inputs"},
    "labels": {"y", "labels", "label", "targets", "target"},
    "clients": {"clients", "client"},
}


def import_npz(path: Path, task: Task) -> Dataset:
    splits: dict[str, dict[str, Array]] = {"train": {}, "test": {}}
    unused = []
    with reading(path, "a NumPy archive"), np.load(path, allow_pickle=False) as archive:
        for key in archive.files:
            words = set(re.split(r"[_. -]", key.lower()))
            split = "test" if "test" in words else "train"
            roles = [role for role, names in ROLES.items() if words - {split} <= names]
            if len(roles) != 1:
                unused.append(key)
            elif roles[0] in splits[split]:
                raise InputError(f"{quote(key)} is a second array of {split} {roles[0]}")
            else:
                splits[split][roles[0]] = archive[key]
        for split, arrays in splits.items():
            if (arrays or split == "train") and not arrays.keys() >= {"features", "labels"}:
                raise InputError(
                    f"needs keys such as x_{split} and y_{split}, or {split}_images and "
                    f"{split}_labels, but has {listing(archive.files, 12)}"
                )
        train, *test = (_rows(path, *each, task) for each in splits.items() if each[1])
    notes = [f"left out: {listing(unused, 12)}"] if unused else []
    return dataset_of(train, test[0] if test else None, task, notes)


def _rows(path: Path, split: str, arrays: dict[str, Array], task: Task) -> Rows:
    features, labels, clients = arrays["features"], arrays["labels"], arrays.get("clients")
    if features.ndim == 4 and features.shape[3] in (1, 3) and features.shape[1] not in (1, 3):
        features = features.transpose(0, 3, 1, 2)
    if labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if labels.ndim == 2 and not task.regression:
        if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
            raise InputError(
                f"the {split} rows have {labels.shape[1]} labels each, and a row can have only one "
                "class; for real targets, give --regression"
            )
        labels = labels.argmax(axis=1)
    if labels.ndim not in (1, 2) or (clients is not None and clients.shape != labels.shape[:1]):
        raise InputError(f"the {split} labels and clients must have one entry for each row")
    labels = labels.astype(str) if labels.dtype.kind == "S" else labels
    return Rows(f"{path}, {split}", as_features(features, f"the {split} features"), labels, clients)
