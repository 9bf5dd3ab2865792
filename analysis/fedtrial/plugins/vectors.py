"""The engine's packed vectors as flat NumPy arrays in PyTorch's order, without padding."""

import ctypes
from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fedtrial.plugins.abi import ft

Vector: TypeAlias = NDArray[np.float32]
Extent: TypeAlias = str | int  # a group of tensors, or so many numbers


def array_at(address: int, length: int, dtype: Any = np.float32) -> NDArray[Any]:
    size = length * np.dtype(dtype).itemsize
    return (
        np.frombuffer((ctypes.c_char * size).from_address(address), dtype)
        if size
        else np.empty(0, dtype)
    )


def aligned(length: int) -> Vector:
    """Zeros that start at a multiple of 64 bytes, with the slack that a kernel may read."""
    room = np.zeros(length + 1024, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + length]


class Vectors:
    """Converts vectors during one call of a hook. Each is unpacked when it is first used."""

    def __init__(self, round: Any) -> None:
        self.round = round
        self._open: dict[int, tuple[Vector, bytes | None]] = {}

    def unpacked(
        self, address: int, into: Vector | None = None, group: bytes | None = None
    ) -> Vector:
        if group:
            whole = aligned(self.round.size)
            ft.group_scatter(self.round.model, group, address, whole.ctypes.data)
            address = whole.ctypes.data
        into = np.empty(self.round.parameters, np.float32) if into is None else into
        ft.model_unpack(self.round.model, address, into.ctypes.data)
        return into

    def pack(self, vector: ArrayLike, address: int, group: bytes | None = None) -> None:
        values = np.ascontiguousarray(vector, np.float32)
        if values.shape != (self.round.parameters,):
            raise ValueError(
                f"a vector has the shape ({self.round.parameters},), not {values.shape}"
            )
        whole = aligned(self.round.size) if group else None
        ft.model_pack(
            self.round.model, values.ctypes.data, address if whole is None else whole.ctypes.data
        )
        if whole is not None:
            ft.group_gather(self.round.model, group, whole.ctypes.data, address)

    def packed(self, vector: ArrayLike, group: bytes | None = None) -> Vector:
        result = aligned(self.round.size)
        self.pack(vector, result.ctypes.data, group)
        return result

    def read(self, address: int, group: bytes | None = None) -> Vector:
        vector = self.unpacked(address, group=group)
        vector.flags.writeable = False
        return vector

    def open(self, address: int, group: bytes | None = None) -> Vector:
        """An array whose changes reach the engine."""
        if address not in self._open:
            self._open[address] = self.unpacked(address, group=group), group
        return self._open[address][0]

    def store(self) -> None:
        for address, (vector, group) in self._open.items():
            self.pack(vector, address, group)

    def reload(self) -> None:
        for address, (vector, group) in self._open.items():
            self.unpacked(address, vector, group)

    def tensors(self, vector: Vector, group: str) -> dict[str, Vector]:
        found = takewhile(bool, (ft.model_tensor(self.round.model, i) for i in count()))
        chosen = (each.contents for each in found if ft.group_has(group.encode(), each))
        return {
            t.name.decode(): vector[t.first : t.first + t.count].reshape(t.shape[: t.dimensions])
            for t in chosen
        }


def group_of(extent: Extent) -> bytes | None:
    return extent.encode() if isinstance(extent, str) and extent not in ("*", "all") else None


class State(Mapping[str, Vector]):
    """Declared state by name. Assigning to an entry copies into it."""

    def __init__(
        self, vectors: Vectors, extents: Mapping[str, Extent], locate: Any, writable: bool
    ) -> None:
        self._vectors, self._extents, self._locate, self._writable = (
            vectors,
            extents,
            locate,
            writable,
        )
        self._read: dict[str, Vector] = {}

    def __getitem__(self, name: str) -> Vector:
        if name not in self._extents:
            raise KeyError(f"no state {name!r} is declared; there are {list(self._extents)}")
        if name in self._read:
            return self._read[name]
        extent, address = self._extents[name], self._locate(name)
        if not address:  # a client that has never been drawn
            vector = np.zeros(
                extent if isinstance(extent, int) else self._vectors.round.parameters, np.float32
            )
        elif isinstance(extent, int):
            vector = array_at(address, extent)
        elif self._writable:
            return self._vectors.open(address, group_of(extent))
        else:
            vector = self._read[name] = self._vectors.read(address, group_of(extent))
        vector.flags.writeable = self._writable and bool(address)
        return vector

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        self[name][:] = values

    def __iter__(self) -> Iterator[str]:
        return iter(self._extents)

    def __len__(self) -> int:
        return len(self._extents)
