"""A data set in memory, as every importer hands it to the writer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Array: TypeAlias = NDArray[Any]
Block: TypeAlias = "Array | csr_matrix[np.float32]"

NO_CLIENT = -1


@dataclass(frozen=True)
class Features:
    """Chosen rows of blocks that stand side by side.

    Only a slice at a time is made dense, so text and categories never take their full size.
    """

    blocks: Sequence[Block]
    rows: Array

    @classmethod
    def whole(cls, block: Block) -> "Features":
        return cls([block], np.arange(block.shape[0]))

    @property
    def shape(self) -> tuple[int, ...]:
        width = sum(block.shape[1] for block in self.blocks)
        return (len(self.rows), width, *self.blocks[0].shape[2:])

    @property
    def dtype(self) -> np.dtype[Any]:
        are_pixels = self.blocks[0].ndim == 4 and self.blocks[0].dtype == np.uint8
        return np.dtype(np.uint8 if are_pixels else np.float32)

    def dense(self, start: int, stop: int) -> Array:
        parts = [block[self.rows[start:stop]] for block in self.blocks]
        arrays = [part if isinstance(part, np.ndarray) else part.toarray() for part in parts]
        with np.errstate(over="ignore"):  # the writer reports what overflowed
            return np.concatenate(arrays, axis=1).astype(self.dtype, copy=False)


@dataclass(frozen=True)
class Split:
    features: Features
    labels: Array  # integers are classes, floats are real targets
    client: Array | None = None
    groups: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    train: Split
    test: Split | None = None
    class_names: Sequence[str] = ()
    client_names: Sequence[str] = ()
    feature_names: Sequence[str] = ()
    group_names: dict[str, list[str]] = field(default_factory=dict)
    has_tokens: bool = False  # the features are sequences of tokens, of which 0 is padding
    vocabulary: Sequence[str] = ()
    notes: Sequence[str] = ()  # what the importer decided, for the user to check; not stored

    @property
    def splits(self) -> dict[str, Split]:
        return {"train": self.train} | ({"test": self.test} if self.test else {})

    @property
    def is_regression(self) -> bool:
        return self.train.labels.dtype.kind == "f"

    def summary(self) -> str:
        rows = " and ".join(f"{len(s.labels):,} {name}" for name, s in self.splits.items())
        shape = "x".join(map(str, self.train.features.shape[1:]))
        parts = [f"{rows} rows", f"{shape} {'tokens' if self.has_tokens else 'features'}"]
        if self.is_regression:
            parts.append("real targets")
        else:
            highest = max(int(split.labels.max()) for split in self.splits.values())
            parts.append(f"{len(self.class_names) or highest + 1} classes")
        if self.train.client is not None:
            trained = np.unique(self.train.client)
            parts.append(f"{len(trained):,} clients")
            if self.test and self.test.client is not None:
                new = np.setdiff1d(self.test.client, np.r_[trained, NO_CLIENT])
                parts += [f"{len(new):,} new clients with test rows alone"] if len(new) else []
        return ", ".join(parts)


def hold_out(strata: Array, share: float, seed: int) -> Array:
    """Marks `share` of each stratum's rows, but never all of them."""
    random = np.random.RandomState(seed)  # NumPy promises never to change this one's stream
    order = np.lexsort((random.random_sample(len(strata)), strata))
    sizes = np.bincount(strata)
    ends = np.cumsum(sizes)
    # Rounding the running total keeps the overall share right when strata are tiny.
    quotas = np.minimum(np.diff(np.rint(share * ends), prepend=0), sizes - 1)
    held = np.empty(len(strata), dtype=bool)
    held[order] = np.arange(len(strata)) < (ends - sizes + quotas)[strata[order]]
    return held


def number_clients(splits: Sequence[Array | None]) -> tuple[list[str], list[Array | None]]:
    """The clients' names, and each row's number. Those without training rows come last."""
    if splits[0] is None:
        return [], [None for _ in splits]
    names = list(
        dict.fromkeys(x for ids in splits if ids is not None for x in np.unique(ids).tolist())
    )
    number = {name: index for index, name in enumerate(names)}
    coded = [None if ids is None else np.array([number[x] for x in ids.tolist()]) for ids in splits]
    return [str(name) for name in names], coded
