"""What the importers of bare arrays share: they number labels afresh, and hold out test rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fedtrial.arrays import MAX_CLASSES
from fedtrial.dataset import Array, Block, Dataset, Features, Split, hold_out, number_clients
from fedtrial.errors import InputError, listing, quote


@dataclass(frozen=True)
class Rows:
    """One split, with its labels and clients as the file has them."""

    source: str
    features: Block
    labels: Array
    clients: Array | None = None


@dataclass(frozen=True)
class Task:
    regression: bool = False
    test_share: float = 0.2
    seed: int = 0


def dataset_of(
    train: Rows, test: Rows | None, task: Task, notes: Sequence[str] = (), names: Sequence[str] = ()
) -> Dataset:
    """`names` are those of the labels 0, 1 and so on, where the file gives them."""
    given = [train, test] if test else [train]
    for rows in given:
        if len(rows.labels) != rows.features.shape[0]:
            raise InputError(
                f"{rows.source}: {rows.features.shape[0]:,} rows, but {len(rows.labels):,} labels"
            )
    class_names: list[str] = []
    if task.regression:
        labels = [rows.labels.astype(np.float64) for rows in given]
    else:
        class_names, labels = _number_classes(given, names)
        notes = [*notes, f"classes, numbered from 0: {listing(class_names, 12)}"]
    client_names, owners = number_clients([rows.clients for rows in given])
    splits = [
        Split(Features.whole(rows.features), answers, clients)
        for rows, answers, clients in zip(given, labels, owners, strict=True)
    ]
    if not test:
        by_class = np.zeros(len(labels[0]), np.int64) if task.regression else labels[0]
        held = hold_out(by_class if owners[0] is None else owners[0], task.test_share, task.seed)
        splits = [
            Split(
                Features([train.features], rows),
                labels[0][rows],
                None if owners[0] is None else owners[0][rows],
            )
            for rows in (np.flatnonzero(~held), np.flatnonzero(held))
            if len(rows)
        ]
    return Dataset(
        splits[0], splits[1] if splits[1:] else None, class_names, client_names, notes=notes
    )


def _number_classes(given: Sequence[Rows], names: Sequence[str]) -> tuple[list[str], list[Array]]:
    for rows in given:
        if rows.labels.dtype.kind == "f" and (odd := rows.labels != np.rint(rows.labels)).any():
            raise InputError(
                f"{rows.source}: row {odd.argmax()} has the label {rows.labels[odd][0]:g}, which "
                "is not a whole number; for real targets, give --regression"
            )
    classes = np.unique(given[0].labels)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"{given[0].source}: needs 2 to {MAX_CLASSES:,} classes, but has {len(classes):,}"
        )
    for rows in given[1:]:
        if (unseen := ~np.isin(rows.labels, classes)).any():
            raise InputError(
                f"{rows.source}: the label {quote(str(rows.labels[unseen][0]))} of row "
                f"{unseen.argmax()} is not a class of the training rows"
            )
    spelt = [f"{x:.0f}" if isinstance(x, float) else str(x) for x in classes.tolist()]
    by_number = {str(number): name for number, name in enumerate(names)}
    return [by_number.get(x, x) for x in spelt], [np.searchsorted(classes, r.labels) for r in given]
