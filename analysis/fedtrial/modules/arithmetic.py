"""Sums, scaling, masks and dropout, whose meaning depends on what they are applied to."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from fedtrial.modules.graph import ROWS, VALUE, UnsupportedError, View, counting, require
from fedtrial.modules.layers import pointwise
from fedtrial.modules.sequences import Padding, Scores, additive_mask, is_causal_mask
from fedtrial.modules.trace import Parameter, Trace, handles


@dataclass(frozen=True)
class LogProbabilities:
    """As a module's output, these have the same cross-entropy as the logits."""

    logits: View


def _number(trace: Trace, operand: Any) -> float | None:
    is_number = not isinstance(operand, Tensor) or (
        trace.meaning(operand) is None and operand.numel() == 1
    )
    return float(operand) if is_number else None


def _add_table(trace: Trace, view: View, other: Tensor, sign: float) -> View:
    """Adds a learnt or a fixed vector at each position."""
    value, offsets = trace.graph.whole(view)
    channels = trace.graph.shapes[value][2]
    table = trace.meaning(other)
    entries = sign * other
    if isinstance(table, Parameter):
        entries = counting(*other.shape) if table.index is None else table.index
    require(
        torch.broadcast_shapes(other.shape, offsets.shape) == offsets.shape,
        "the sum changes the shape",
    )
    rows = entries.expand(offsets.shape).flatten()[offsets.flatten().argsort()].reshape(ROWS, -1)
    require(torch.equal(rows[0], rows[1]), "it adds something else to each row of a batch")
    if isinstance(table, Parameter):
        tensor = trace.state[table.name]
        require(
            sign == 1
            and torch.equal(rows[0], counting(rows.shape[1]))
            and tensor.numel() % channels == 0,
            "a parameter that is added must hold a vector for each position",
        )
        options = trace.tensors(tensor)
    else:
        name = f"fedtrial_constant_{len(trace.constants)}"
        tensor = trace.constants[name] = rows[0]
        options = {"weight": name, "frozen": [0]}
    value = trace.graph.add(
        "positions", [value], rows=tensor.numel() // channels, shape=list(tensor.shape), **options
    )
    return View(value * VALUE + offsets)


@handles("add", "radd", "iadd")
def add(trace: Trace, input: Tensor, other: Any, *, alpha: float = 1) -> object:
    if alpha == 1 and not isinstance(trace.meaning(input), View | Scores):
        input, other = other, input
    scores = trace.meaning(input)
    if isinstance(scores, Scores) and not scores.has_softmax and alpha == 1:
        return replace(scores, causal=scores.causal | is_causal_mask(additive_mask(trace, other)))
    view, number, second = trace.view(input), _number(trace, other), trace.meaning(other)
    if number is not None:
        return pointwise(trace, "scale", input, shift=alpha * number)
    if not isinstance(second, View):
        require(second is None or isinstance(second, Parameter), "it adds a mask")
        return _add_table(trace, view, other, alpha)
    value, offsets = trace.graph.whole(view)
    addend, their_offsets = trace.graph.whole(View(second.index, second.factor * alpha))
    require(torch.equal(offsets, their_offsets), "both terms must have the same shape and axes")
    addend = trace.graph.reshaped(addend, trace.graph.shapes[value])
    return View(trace.graph.add("add", [value, addend]) * VALUE + offsets)


@handles("sub", "isub")
def subtract(trace: Trace, input: Tensor, other: Any) -> object:
    return add(trace, input, other, alpha=-1)


def _scaled(trace: Trace, input: Tensor, factor: float | None) -> object:
    meaning = trace.meaning(input)
    is_raw = isinstance(meaning, Scores) and not meaning.has_softmax
    if factor is None or not (
        isinstance(meaning, View) or (isinstance(meaning, Scores) and is_raw)
    ):
        raise UnsupportedError("a layer's output can only be multiplied or divided by a number")
    return replace(meaning, factor=meaning.factor * factor)


@handles("mul", "rmul", "imul")
def multiply(trace: Trace, input: Tensor, other: Any) -> object:
    if trace.meaning(input) is None:
        input, other = other, input
    return _scaled(trace, input, _number(trace, other))


@handles("div", "truediv", "itruediv")
def divide(trace: Trace, input: Tensor, other: Any) -> object:
    divisor = _number(trace, other)
    return _scaled(trace, input, 1 / divisor if divisor else None)


@handles("masked_fill")
def masked_fill(trace: Trace, input: Tensor, mask: Tensor, value: float) -> object:
    meaning = trace.meaning(input)
    if meaning is None and isinstance(trace.meaning(mask), Padding) and value <= -1e4:
        return Padding()  # as PyTorch's attention turns its mask into numbers
    if not isinstance(meaning, Scores) or meaning.has_softmax or value > -1e4:
        raise UnsupportedError("only attention scores can be masked")
    return replace(meaning, causal=meaning.causal | is_causal_mask(additive_mask(trace, mask)))


@handles("softmax")
def softmax(trace: Trace, input: Tensor, dim: int | None = None, **_: object) -> Scores:
    scores = trace.meaning(input)
    if not isinstance(scores, Scores) or scores.has_softmax or dim not in (-1, input.dim() - 1):
        raise UnsupportedError("it is supported in attention alone; a module must return logits")
    return replace(scores, has_softmax=True)


@handles("log_softmax")
def log_softmax(
    trace: Trace, input: Tensor, dim: int | None = None, **_: object
) -> LogProbabilities:
    require(dim in (-1, input.dim() - 1), "it must be over the last axis")
    return LogProbabilities(trace.view(input))


@handles("dropout")
def dropout(
    trace: Trace, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> object:
    meaning = trace.meaning(input)
    if not training or p == 0:
        return meaning
    if isinstance(meaning, Scores) and meaning.has_softmax:
        return replace(meaning, dropout=1 - (1 - meaning.dropout) * (1 - p))
    return pointwise(trace, "dropout", input, rate=p)
