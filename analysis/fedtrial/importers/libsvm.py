"""LIBSVM's sparse text format."""

from io import BytesIO
from pathlib import Path

import numpy as np

from fedtrial.dataset import Dataset
from fedtrial.errors import InputError, needing, reading
from fedtrial.importers.arrays import Rows, Task, dataset_of


def import_libsvm(path: Path, test: Path | None, task: Task) -> Dataset:
    parts = [_read(each) for each in (path, test) if each]
    # The format counts features from 1, but scikit-learn writes them from 0.
    first = 0 if any((rows.features.indices == 0).any() for rows in parts) else 1  # type: ignore[union-attr]
    width = max(rows.features.shape[1] for rows in parts)
    for index, rows in enumerate(parts):
        rows.features.resize((len(rows.labels), width))
        parts[index] = Rows(rows.source, rows.features[:, first:], rows.labels)
    return dataset_of(parts[0], parts[1] if test else None, task)


def _read(path: Path) -> Rows:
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
    return Rows(str(path), features, labels)
