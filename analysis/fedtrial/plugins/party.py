"""What a hook can see, whether it runs for a client or for the server."""

import traceback
from collections.abc import Callable
from ctypes import addressof, byref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedtrial.plugins.abi import ft
from fedtrial.plugins.components import Component, extents, slot_name
from fedtrial.plugins.vectors import State, Vector, Vectors, array_at

LONGEST_TRACEBACK = 1400  # the engine's messages have room for little more


def users_traceback(error: BaseException) -> str:
    """Without this package's frames, and cut at the start if it is long."""
    own = str(Path(__file__).parent)
    frames = [
        f
        for f in traceback.extract_tb(error.__traceback__)
        if not f.filename.startswith((own, "<frozen"))
    ]
    cause = "".join(traceback.format_exception_only(error)).rstrip()[: LONGEST_TRACEBACK // 2]
    lines = traceback.format_list(frames)
    while len("".join(lines).encode()) + len(cause.encode()) > LONGEST_TRACEBACK and lines:
        lines.pop(0)
    return "".join(["Traceback (most recent call last):\n", *lines, cause]) if lines else cause


def guarded(round: Any, call: Callable[[], Any]) -> Any:
    """An exception cannot pass through C, so it stops the study once the round is over."""
    try:
        return call()
    except BaseException as error:
        message = users_traceback(error).encode(errors="replace")
        ft.fail(addressof(round), b"it raised an exception\n" + message.replace(b"%", b"%%"))
        return None


class Field:
    """An attribute that lives in the engine's struct."""

    def __init__(self, struct: str, name: str, writable: bool = False) -> None:
        self.struct, self.name, self.writable = struct, name, writable

    def __get__(self, party: Any, kind: object = None) -> Any:
        return self if party is None else getattr(getattr(party, self.struct), self.name)

    def __set__(self, party: Any, value: Any) -> None:
        if not self.writable:
            raise AttributeError(f"{self.name} cannot be changed")
        setattr(getattr(party, self.struct), self.name, value)


class Party:
    seed = Field("_round", "seed")
    clients = Field("_round", "clients")  # how many there are in all
    classes = Field("_round", "outputs")

    def __init__(self, component: Component, round: Any, address: tuple[int, int]) -> None:
        self._component, self._round, self._address = component, round, address
        self._vectors = Vectors(round)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no {name!r}; declare state to keep it")
        super().__setattr__(name, value)

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator that depends only on the seed, the purpose, the round and the client."""
        stream = ft.stream_at(self.seed, purpose.encode(), *self._address)
        return np.random.default_rng([ft.random_bits(byref(stream)) for _ in range(4)])

    def tensors(self, vector: Vector, group: str = "all") -> dict[str, Vector]:
        """Views of a vector by tensor name, in PyTorch's shapes."""
        return self._vectors.tensors(vector, group)

    def initial_model(self) -> Vector:
        vector = np.empty(self._round.parameters, np.float32)
        ft.model_initialise(self._round.model, self.seed, vector.ctypes.data)
        return vector

    def _server_state(self, writable: bool) -> State:
        def locate(name: str) -> Any:
            return ft.slot_values(
                addressof(self._round), slot_name(self._component, "server", name)
            )

        return State(self._vectors, extents(self._component.server_state), locate, writable)


def matrix_at(matrix: Any, rows: int) -> NDArray[np.float32]:
    from_engine = array_at(matrix.values, rows * matrix.stride)
    return from_engine.reshape(rows, matrix.stride)[:, : matrix.width]
