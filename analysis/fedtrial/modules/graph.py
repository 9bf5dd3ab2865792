"""The graph of fedtrial's layers, and how PyTorch's tensors are views of its values.

fedtrial holds each value as height x width x channels, with the channels last. A tensor of the
module is described by an index of its own shape, which says where each entry lies in which value.
Reshaping, permuting or slicing the tensor is then the same operation on its index, and a layer
only has to check that the entries arrive in the order that it needs.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor

ROWS = 2  # of the traced batch; BatchNorm needs more than one
VALUE = 1 << 40  # an index is value * VALUE + the entry's offset in the batch

Shape: TypeAlias = tuple[int, int, int]


class UnsupportedError(Exception):
    """Says why fedtrial has no layer for an operation."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


@dataclass(frozen=True)
class View:
    """Entries of the graph's values, times a factor that no layer has applied yet."""

    index: Tensor
    factor: float = 1.0


def counting(*shape: int) -> Tensor:
    return torch.arange(math.prod(shape)).reshape(shape)


def image_offsets(shape: Shape) -> Tensor:
    return counting(ROWS, *shape).permute(0, 3, 1, 2)


class Graph:
    """Value 0 is the row of data, and value i + 1 is the output of layer i."""

    def __init__(self, shape: Shape) -> None:
        self.shapes = [shape]
        self.layers: list[dict[str, Any]] = []
        self.place = ""  # in the module, of the operation being traced

    def add(
        self, name: str, inputs: list[int], shape: Shape | None = None, /, **options: Any
    ) -> int:
        self.layers.append({"name": name, "inputs": inputs, "place": self.place, **options})
        self.shapes.append(shape or self.shapes[inputs[0]])
        return len(self.layers)

    def reshaped(self, value: int, shape: Shape) -> int:
        if self.shapes[value] == shape:
            return value
        sides = dict(zip(("height", "width", "channels"), shape, strict=True))
        return self.add("reshape", [value], shape, **sides)

    def whole(self, view: View) -> tuple[int, Tensor]:
        """A value with exactly the view's entries, and where in it each of them lies."""
        value, offsets = int(view.index.flatten()[0]) // VALUE, view.index % VALUE
        everything = value * VALUE + counting(ROWS * math.prod(self.shapes[value]))
        if not torch.equal(view.index.flatten().sort().values, everything):
            value, offsets = self._gathered(view.index)
        if view.factor != 1:
            value = self.add("scale", [value], factor=view.factor)
        return value, offsets

    def image(self, view: View) -> int:
        require(view.index.dim() == 4, "the input must be batch x channels x height x width")
        _, channels, height, width = view.index.shape
        value, offsets = self.whole(view)
        shape = (height, width, channels)
        require(torch.equal(offsets, image_offsets(shape)), "the image's axes have been mixed")
        return self.reshaped(value, shape)

    def positions(self, view: View) -> tuple[int, Tensor]:
        """A value whose channels are the view's last axis, and each position's number in it."""
        value, offsets = self.whole(view)
        channels = offsets.shape[-1]
        numbers = offsets[..., 0] // channels
        in_order = torch.equal(offsets, numbers[..., None] * channels + counting(channels))
        require(in_order, "the last axis must be the channels of the layer before")
        if self.shapes[value][2] != channels:
            value = self.reshaped(value, (1, numbers.numel() // ROWS, channels))
        return value, numbers

    def sequence(self, view: View) -> int:
        """For a view of batch x positions x channels."""
        value, numbers = self.positions(view)
        in_order = numbers.dim() == 2 and torch.equal(numbers, counting(ROWS, numbers.shape[1]))
        require(in_order, "its axis of positions is not the data's; check batch_first")
        return value

    def at_positions(self, value: int, numbers: Tensor) -> View:
        channels = self.shapes[value][2]
        return View(value * VALUE + numbers[..., None] * channels + counting(channels))

    def as_image(self, value: int) -> View:
        return View(value * VALUE + image_offsets(self.shapes[value]))

    def _gathered(self, index: Tensor) -> tuple[int, Tensor]:
        """Makes a value of slices that have been chosen or concatenated along the channels."""
        axes = list(range(index.dim()))
        orders = [axes, [0, *axes[2:], 1], [1, 0, *axes[2:]]] if len(axes) > 1 else []
        for order in orders:
            arranged = index.permute(order)
            if len(arranged) != ROWS:
                continue
            parts = self._parts(arranged.reshape(ROWS, -1, arranged.shape[-1]))
            if not parts:
                continue
            value, *others = (self._chosen(*part) for part in parts)
            for other in others:
                height, width, channels = self.shapes[value]
                shape = (height, width, channels + self.shapes[other][2])
                value = self.add("concat", [value, other], shape)
            return value, counting(*arranged.shape).permute([order.index(axis) for axis in axes])
        raise UnsupportedError(
            "its input is a slice; only one whole position can be chosen, and only channels joined"
        )

    def _parts(self, index: Tensor) -> list[tuple[int, int | None]]:
        """The value behind each run of channels, with its one position if it has not all."""
        parts: list[tuple[int, int | None]] = []
        while index.shape[2]:
            value, offset = divmod(int(index[0, 0, 0]), VALUE)
            height, width, channels = self.shapes[value]
            own = value * VALUE + counting(ROWS, height * width, channels)
            part, position = index[..., :channels], offset // channels
            if torch.equal(part, own):
                parts.append((value, None))
            elif torch.equal(part, own[:, position : position + 1]):
                parts.append((value, position))
            else:
                return []
            index = index[..., channels:]
        return parts

    def _chosen(self, value: int, position: int | None) -> int:
        if position is None:
            return value
        shape = (1, 1, self.shapes[value][2])
        return self.add("select", [value], shape, position=position, skip_padding=False)

    def leading_to(self, output: int) -> list[dict[str, Any]]:
        """The layers on which a value depends, numbered afresh."""
        needed = {0, output}
        for value in range(output, 0, -1):
            if value in needed:
                needed.update(self.layers[value - 1]["inputs"])
        number = {value: new for new, value in enumerate(sorted(needed))}
        layers = (self.layers[value - 1] for value in sorted(needed - {0}))
        return [{**layer, "inputs": [number[v] for v in layer["inputs"]]} for layer in layers]
