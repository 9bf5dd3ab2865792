"""LIBSVM's sparse text format."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from fedtrial.dataset import Array, Dataset
from fedtrial.errors import InputError, needing, reading
from fedtrial.importers.arrays import Rows, Task, dataset_of


def import_libsvm(path: Path, test: Path | None, task: Task) -> Dataset:
    parts = [(str(each), *_read(each)) for each in (path, test) if each]
    # The format counts features from 1, but scikit-learn writes them from 0.
    first = 0 if any((features.indices == 0).any() for _, features, _ in parts) else 1
    width = max(features.shape[1] for _, features, _ in parts)
    for _, features, labels in parts:
        features.resize((len(labels), width))
    splits = [Rows(source, features[:, first:], labels) for source, features, labels in parts]
    return dataset_of(splits[0], splits[1] if test else None, task)


def _read(path: Path) -> tuple[Any, Array]:
    """A sparse matrix of features, and the labels."""
    with needing("scikit-learn", "libsvm"):
        from sklearn.datasets import load_svmlight_file
    with reading(path, "a LIBSVM file"):
        try:
            features, labels = load_svmlight_file(str(path), dtype=np.float32, zero_based=True)
        except ValueError:
            # Its message names no line, so the lines are tried singly.
            with path.open("rb") as file:
                for number, line in enumerate(
                    file if path.suffix not in (".gz", ".bz2") else (), 1
                ):
                    try:
                        load_svmlight_file(BytesIO(line), zero_based=True)
                    except ValueError as error:
                        raise InputError(f"line {number} is not LIBSVM's: {error}") from error
            raise
        if not len(labels):
            raise InputError("the file is empty")
    return features, labels
