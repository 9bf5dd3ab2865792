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
        if self.client_names:
            parts.append(f"{len(self.client_names):,} clients")
        return ", ".join(parts)
