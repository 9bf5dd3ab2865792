"""The layers of image models, and those that all models share. Arguments have PyTorch's names."""

from typing import Any

import torch
from torch import Tensor

from fedtrial.modules.graph import (
    ROWS,
    VALUE,
    View,
    counting,
    image_offsets,
    require,
)
from fedtrial.modules.trace import Trace, handles


def square(sides: Any, what: str) -> int:
    distinct = set(sides) if isinstance(sides, list | tuple) else {sides}
    require(len(distinct) == 1, f"the {what} must be the same along both axes")
    return int(distinct.pop())


def add_linear(trace: Trace, value: int, weight: Tensor, bias: Tensor | None, **more: Any) -> int:
    height, width, _ = trace.graph.shapes[value]
    options = {
        "units": len(weight),
        "bias": bias is not None,
        **trace.tensors(weight, bias),
        **more,
    }
    name = "dense" if height * width == 1 else "linear"
    return trace.graph.add(name, [value], (height, width, len(weight)), **options)


@handles("linear")
def linear(trace: Trace, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> View:
    graph = trace.graph
    value, offsets = graph.whole(trace.view(input))
    if torch.equal(offsets, image_offsets(graph.shapes[value]).flatten(1)):
        options = {"units": len(weight), "bias": bias is not None, **trace.tensors(weight, bias)}
        value = graph.add("dense", [value], (1, 1, len(weight)), **options)
        return graph.at_positions(value, counting(ROWS))
    value, numbers = graph.positions(View(value * VALUE + offsets))
    return graph.at_positions(add_linear(trace, value, weight, bias), numbers)


def _after_windows(side: int, kernel: int, stride: int, padding: int) -> int:
    return (side + 2 * padding - kernel) // stride + 1


@handles("conv2d")
def conv2d(
    trace: Trace,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> View:
    kernel, step = square(weight.shape[2:], "kernel"), square(stride, "stride")
    require(groups == 1 and square(dilation, "dilation") == 1, "groups and dilation must be 1")
    require(padding != "same" or kernel % 2, "padding='same' needs an odd kernel")
    border = square(
        {"same": kernel // 2, "valid": 0}[padding] if isinstance(padding, str) else padding,
        "padding",
    )
    require(border < kernel <= 31, "the kernel must be larger than the padding, and at most 31")
    value = trace.graph.image(trace.view(input))
    height, width = (_after_windows(side, kernel, step, border) for side in input.shape[2:])
    value = trace.graph.add(
        "conv",
        [value],
        (height, width, len(weight)),
        channels=len(weight),
        kernel=kernel,
        stride=step,
        padding=border,
        bias=bias is not None,
        **trace.tensors(weight, bias),
    )
    return trace.graph.as_image(value)


def _pool(trace: Trace, name: str, input: Tensor, size: Any, stride: Any, padding: Any) -> View:
    kernel, border = square(size, "kernel"), square(padding, "padding")
    step = square(stride, "stride") if stride else kernel
    value = trace.graph.image(trace.view(input))
    height, width = (_after_windows(side, kernel, step, border) for side in input.shape[2:])
    options = {"kernel": kernel, "stride": step, "padding": border}
    if (name, kernel, step, border) == ("maxpool", 2, 2, 0):
        name, options = "pool", {}
    return trace.graph.as_image(
        trace.graph.add(name, [value], (height, width, input.shape[1]), **options)
    )


@handles("max_pool2d")
def max_pool2d(
    trace: Trace,
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> View:
    is_plain = square(dilation, "dilation") == 1 and not ceil_mode and not return_indices
    require(is_plain, "dilation, ceil_mode and return_indices are not supported")
    return _pool(trace, "maxpool", input, kernel_size, stride, padding)


@handles("avg_pool2d")
def avg_pool2d(
    trace: Trace,
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> View:
    is_plain = (
        not ceil_mode
        and not divisor_override
        and (count_include_pad or not square(padding, "padding"))
    )
    require(is_plain, "ceil_mode, count_include_pad and divisor_override must be the defaults")
    return _pool(trace, "avgpool", input, kernel_size, stride, padding)


def _adaptive_kernel(input: Tensor, output_size: Any) -> list[int]:
    side = square(output_size, "output")
    require(not any(each % side for each in input.shape[2:]), "the output must divide the input")
    return [each // side for each in input.shape[2:]]


@handles("adaptive_avg_pool2d")
def adaptive_avg_pool2d(trace: Trace, input: Tensor, output_size: Any) -> object:
    if square(output_size, "output") == 1:
        return mean(trace, input, (2, 3), keepdim=True)
    return _pool(trace, "avgpool", input, _adaptive_kernel(input, output_size), None, 0)


@handles("adaptive_max_pool2d")
def adaptive_max_pool2d(
    trace: Trace, input: Tensor, output_size: Any, return_indices: bool = False
) -> object:
    return max_pool2d(
        trace, input, _adaptive_kernel(input, output_size), return_indices=return_indices
    )


@handles("mean")
def mean(trace: Trace, input: Tensor, dim: Any = None, keepdim: bool = False) -> View:
    require(dim is not None, "it would mix the rows of a batch")
    value, offsets = trace.graph.whole(trace.view(input))
    height, width, channels = trace.graph.shapes[value]
    results = offsets // (height * width * channels) * channels + offsets % channels
    index = results.amin(dim, keepdim)
    is_over_positions = (
        torch.equal(index, results.amax(dim, keepdim)) and index.numel() == ROWS * channels
    )
    require(is_over_positions, "a mean must be over all pixels or positions")
    return View(
        trace.graph.add("average", [value], (1, 1, channels), skip_padding=False) * VALUE + index
    )


def _channels_second(trace: Trace, input: Tensor) -> tuple[int, Tensor]:
    view = trace.view(input)
    value, numbers = trace.graph.positions(View(view.index.movedim(1, -1), view.factor))
    return value, trace.graph.at_positions(value, numbers).index.movedim(-1, 1) % VALUE


@handles("batch_norm")
def batch_norm(
    trace: Trace,
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> View:
    tensors = (weight, bias, running_mean, running_var)
    require(
        all(each is not None for each in tensors), "it must be affine, and track its statistics"
    )
    require(momentum < 1, "it needs a momentum below 1")
    value, offsets = _channels_second(trace, input)
    names = trace.tensors(*tensors, frozen=() if training else (2, 3))
    return View(
        trace.graph.add("batchnorm", [value], momentum=momentum, eps=eps, **names) * VALUE + offsets
    )


@handles("group_norm")
def group_norm(
    trace: Trace,
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> View:
    require(weight is not None and bias is not None, "it must be affine")
    value, offsets = _channels_second(trace, input)
    value = trace.graph.add(
        "groupnorm", [value], groups=num_groups, eps=eps, **trace.tensors(weight, bias)
    )
    return View(value * VALUE + offsets)


@handles("layer_norm")
def layer_norm(
    trace: Trace,
    input: Tensor,
    normalized_shape: Any,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> View:
    require(weight is not None and len(normalized_shape) == 1, "it must be affine, over one axis")
    value, numbers = trace.graph.positions(trace.view(input))
    value = trace.graph.add(
        "layernorm", [value], eps=eps, bias=bias is not None, **trace.tensors(weight, bias)
    )
    return trace.graph.at_positions(value, numbers)


def pointwise(trace: Trace, name: str, input: Tensor, **options: Any) -> View:
    value, offsets = trace.graph.whole(trace.view(input))
    return View(trace.graph.add(name, [value], **options) * VALUE + offsets)


def _activation(name: str) -> None:
    handles(name)(lambda trace, input, inplace=False: pointwise(trace, name, input))


for _name in ("relu", "tanh", "sigmoid", "silu"):
    _activation(_name)


@handles("gelu")
def gelu(trace: Trace, input: Tensor, approximate: str = "none") -> View:
    return pointwise(trace, "gelu", input, approximate=approximate)
