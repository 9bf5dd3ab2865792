"""Embeddings, LSTMs and self-attention. Arguments have PyTorch's names."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from fedtrial.modules.graph import ROWS, UnsupportedError, View, counting, require
from fedtrial.modules.layers import add_linear
from fedtrial.modules.trace import Parameter, Trace, Unusable, handles


@dataclass(frozen=True)
class Padding:
    """The mask `tokens == 0`."""


@dataclass(frozen=True)
class Scores:
    """Attention that is written out: queries times keys, on its way to the values."""

    queries: View
    keys: View
    factor: float = 1.0
    causal: bool = False
    has_softmax: bool = False
    dropout: float = 0.0


@handles("embedding")
def embedding(
    trace: Trace,
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> object:
    require(
        max_norm is None and not scale_grad_by_freq,
        "max_norm and scale_grad_by_freq are not supported",
    )
    table = trace.meaning(weight)
    if trace.meaning(input) is None and isinstance(table, Parameter):  # of positions
        return Parameter(table.name, counting(*weight.shape)[input])
    value, offsets = trace.graph.whole(trace.view(input))
    require(value == 0, "an embedding must read the module's input")
    rows, width = weight.shape
    value = trace.graph.add(
        "embedding",
        [0],
        (1, offsets.numel() // ROWS, width),
        width=width,
        rows=rows,
        fixed_token=-1 if padding_idx is None else padding_idx % rows,
        **trace.tensors(weight),
    )
    return trace.graph.at_positions(value, offsets)


@handles("eq")
def equals(trace: Trace, input: Tensor, other: object) -> Padding:
    is_input = torch.equal(trace.view(input).index, counting(*input.shape))
    require(is_input and isinstance(other, int) and other == 0, "the only mask is `tokens == 0`")
    return Padding()


def _transposed(view: View, is_wanted: bool) -> View:
    return View(view.index.transpose(0, 1), view.factor) if is_wanted else view


@handles("lstm")
def lstm(
    trace: Trace,
    input: Tensor,
    hx: Any,
    params: Any,
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> tuple[object, ...]:
    require(isinstance(has_biases, bool), "packed sequences are not supported")
    each = 4 if has_biases else 2
    require(len(params) == each * num_layers, "it must be one-way, and have no projection")
    require(
        all(trace.meaning(state) is None and not state.any() for state in hx),
        "its first state must be 0",
    )
    graph = trace.graph
    value = graph.sequence(_transposed(trace.view(input), not batch_first))
    height, width, _ = graph.shapes[value]
    numbers, last = counting(ROWS, height * width), []
    for layer in range(num_layers):
        from_input, from_state, *biases = params[each * layer : each * (layer + 1)]
        input_bias, state_bias = biases or (None, None)
        units = from_state.shape[1]
        if layer and train and dropout:
            value = graph.add("dropout", [value], rate=dropout)
        value = add_linear(trace, value, from_input, input_bias, fan_in=units)
        names = trace.tensors(from_state, state_bias)
        value = graph.add(
            "recurrence", [value], (height, width, units), units=units, bias=has_biases, **names
        )
        last.append(graph.at_positions(value, numbers[:, -1]).index)
    output = _transposed(graph.at_positions(value, numbers), not batch_first)
    return output, View(torch.stack(last)), Unusable("an LSTM's cell state cannot be read")


def is_causal_mask(hidden: Tensor) -> bool:
    """True if the mask hides each later position, and False if it hides nothing."""
    later = torch.ones(hidden.shape[-2:], dtype=torch.bool).triu(1)
    require(
        not hidden.any() or (hidden == later).all(), "the only mask of positions is the causal one"
    )
    return bool(hidden.any())


def additive_mask(trace: Trace, mask: Tensor) -> Tensor:
    """Where a constant that is added to the scores hides them."""
    require(trace.meaning(mask) is None, "the mask must be a constant")
    hidden = mask if mask.dtype == torch.bool else mask <= -1e4
    require(mask.dtype == torch.bool or not mask[~hidden].any(), "a mask cannot shift the scores")
    return hidden


def _add_heads(trace: Trace, value: int, **options: Any) -> int:
    height, width, channels = trace.graph.shapes[value]
    return trace.graph.add("heads", [value], (height, width, channels // 3), **options)


@handles("multi_head_attention_forward")
def multi_head_attention(
    trace: Trace,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    **_: object,
) -> tuple[object, ...]:
    if in_proj_weight is None or bias_k is not None or add_zero_attn:
        raise UnsupportedError("kdim, vdim, add_bias_kv and add_zero_attn are not supported")
    view = trace.view(query)
    require(
        all(torch.equal(trace.view(each).index, view.index) for each in (key, value)),
        "only self-attention is supported",
    )
    skips = key_padding_mask is not None
    require(
        not skips or isinstance(trace.meaning(key_padding_mask), Padding),
        "the only padding mask is `tokens == 0`",
    )
    causal = attn_mask is not None and is_causal_mask(additive_mask(trace, attn_mask))
    mixed = add_linear(
        trace, trace.graph.sequence(_transposed(view, True)), in_proj_weight, in_proj_bias
    )
    mixed = _add_heads(
        trace,
        mixed,
        heads=num_heads,
        causal=causal,
        skip_padding=skips,
        dropout=dropout_p * training,
    )
    mixed = add_linear(trace, mixed, out_proj_weight, out_proj_bias)
    output = trace.graph.at_positions(mixed, counting(ROWS, len(query)).t())
    return output, Unusable("the attention weights cannot be read")


def attend(trace: Trace, scores: Scores, values: View) -> View:
    views = (scores.queries, scores.keys, values)
    shape = values.index.shape
    require(
        len(shape) in (3, 4) and all(view.index.shape == shape for view in views),
        "queries, keys and values must have one shape: batch x heads x positions x channels",
    )
    factor = scores.factor * scores.queries.factor * scores.keys.factor
    require(
        math.isclose(factor * math.sqrt(shape[-1]), 1, rel_tol=1e-6),
        "the scores must be divided by the root of a head's channels",
    )
    length, heads = shape[-2], shape[1] if len(shape) == 4 else 1
    parts = [
        view.index.reshape(ROWS, heads, length, -1).transpose(1, 2).flatten(2) for view in views
    ]
    value = trace.graph.sequence(View(torch.cat(parts, 2)))
    value = _add_heads(
        trace, value, heads=heads, causal=scores.causal, skip_padding=False, dropout=scores.dropout
    )
    index = trace.graph.at_positions(value, counting(ROWS, length)).index
    return View(index.unflatten(2, (heads, -1)).transpose(1, 2).reshape(shape), values.factor)


@handles("scaled_dot_product_attention")
def scaled_dot_product_attention(
    trace: Trace,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> View:
    if attn_mask is not None:
        hidden = additive_mask(trace, attn_mask)
        is_causal |= is_causal_mask(~hidden if attn_mask.dtype == torch.bool else hidden)
    factor = scale or 1 / math.sqrt(query.shape[-1])
    scores = Scores(trace.view(query), trace.view(key), factor, is_causal, True, dropout_p)
    return attend(trace, scores, trace.view(value))


@handles("matmul", "bmm")
def matmul(trace: Trace, input: Tensor, other: Tensor) -> object:
    left, right = trace.meaning(input), trace.meaning(other)
    if isinstance(left, Scores) and left.has_softmax and isinstance(right, View):
        return attend(trace, left, right)
    if isinstance(left, View) and isinstance(right, View) and right.index.dim() > 2:
        return Scores(left, View(right.index.mT, right.factor))
    raise UnsupportedError("a product must be that of self-attention; for weights, use linear")
