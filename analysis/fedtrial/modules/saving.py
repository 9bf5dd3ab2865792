"""Writes a module's graph and weights as a model file."""

import copy
import json
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch import Tensor

from fedtrial.errors import InputError
from fedtrial.hdf5 import creating, write_array
from fedtrial.modules.arithmetic import LogProbabilities
from fedtrial.modules.graph import ROWS, Graph, UnsupportedError, View, counting, require
from fedtrial.modules.trace import Trace
from fedtrial.weights import finite_floats

NAMING_KEYS = ("weight", "bias_name", "running_mean", "running_var")


def write_module(path: str | os.PathLike[str], module: torch.nn.Module, example_input: Any) -> None:
    if not isinstance(module, torch.nn.Module):
        raise InputError("module must be a torch.nn.Module; for a state_dict, use save_weights")
    example = torch.as_tensor(example_input).detach().cpu()
    if example.dim() not in (2, 3, 4) or not example.numel():
        raise InputError(
            f"example_input must be a batch, with 2 to 4 axes, not of shape {tuple(example.shape)}"
        )
    example = torch.cat(
        [example[:1].float() if example.is_floating_point() else example[:1]] * ROWS
    )
    traced = copy.deepcopy(module).cpu().float()
    traced.train()
    with torch.random.fork_rng([]), torch.no_grad():
        trace, output = _trace(traced, example)
    if trace.faults:
        lines = "".join(f"\n  {fault}" for fault in trace.faults)
        raise InputError(
            f"{type(module).__name__} has operations that fedtrial does not support:{lines}"
        )
    layers = trace.graph.leading_to(output)
    used = [layer[key] for layer in layers for key in NAMING_KEYS if key in layer]
    if not used:
        raise InputError(f"{type(module).__name__}: its output depends on no parameter")
    _write(
        Path(path),
        module.state_dict(),
        trace.constants,
        used,
        {"input": list(example.shape[1:]), "layers": layers},
    )


def _input_view(example: Tensor) -> tuple[Graph, View]:
    if example.dim() == 4:
        graph = Graph((example.shape[2], example.shape[3], example.shape[1]))
        return graph, graph.as_image(0)
    first, last = example.shape[1], example.shape[-1]
    shape = (
        (1, first, last)
        if example.dim() == 3
        else (1, 1, first)
        if example.is_floating_point()
        else (1, first, 1)
    )
    return Graph(shape), View(counting(*example.shape))


def _trace(module: torch.nn.Module, example: Tensor) -> tuple[Trace, int]:
    graph, view = _input_view(example)
    trace = Trace(module, graph)
    trace.bind(example, view)

    def leave(*_: object) -> None:
        trace.modules.pop()

    for name, part in module.named_modules():
        part.register_forward_pre_hook(lambda *_, name=name: trace.modules.append(name))
        part.register_forward_hook(leave)
    with trace:
        result = module(example)
    try:
        return trace, _output(trace, result)
    except UnsupportedError as error:
        if str(error):
            trace.faults[f"the output: {error}"] = None
        return trace, 0


def _output(trace: Trace, result: object) -> int:
    meaning = trace.meaning(result)
    view = meaning.logits if isinstance(meaning, LogProbabilities) else meaning
    if not isinstance(view, View):
        raise UnsupportedError("it must be one tensor of logits")
    trace.graph.place = "the output"
    value, offsets = trace.graph.whole(view)
    # cross_entropy wants the classes of a sequence on the second axis.
    if offsets.dim() == 3 and torch.equal(offsets.mT, counting(*offsets.mT.shape)):
        offsets = offsets.mT
    require(
        torch.equal(offsets, counting(*offsets.shape)),
        "its axes must be batch x classes, or batch x positions x classes",
    )
    classes = offsets.shape[-1] if offsets.dim() > 1 else 1
    return trace.graph.reshaped(value, (1, offsets.numel() // ROWS // classes, classes))


def _write(
    path: Path,
    state: dict[str, Tensor],
    constants: dict[str, Tensor],
    used: list[str],
    graph: dict[str, Any],
) -> None:
    """What no layer uses is kept too, so that the results have every key of the state_dict."""
    spare = {key: tensor for key, tensor in state.items() if key not in used and tensor.numel()}
    graph["keys"] = [[key, list(tensor.shape)] for key, tensor in state.items()]
    graph["spare"] = list(spare)
    # A line's number must not rename the runs of a module whose source has only been moved.
    for layer in graph["layers"]:
        layer["place"] = layer["place"].partition(" (")[0]
    text = json.dumps(graph, ensure_ascii=False).encode()
    with creating(path) as file:
        write_array(
            file, "graph", np.array([text], dtype=h5py.string_dtype("utf-8", len(text) + 1))
        )
        for key in used:
            write_array(
                file, f"model/{key.replace('.', '/')}", finite_floats(key, (state | constants)[key])
            )
        for number, tensor in enumerate(spare.values()):
            write_array(file, f"spare/{number}", tensor.detach().cpu().float().numpy().reshape(-1))
