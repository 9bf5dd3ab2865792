"""Writes a model's weights as a file that a study can start from."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedtrial.errors import InputError, quote
from fedtrial.hdf5 import creating, write_array

KEY = re.compile(
    r"((?P<layer>.*?)\.)??(?P<kind>(in_proj_|out_proj\.)?(weight|bias)|(weight|bias)_[ih]h_l(?P<depth>\d+)"
    r"|running_(mean|var)|num_batches_tracked)"
)


def save_weights(path: str | os.PathLike[str], weights: Mapping[str, Any]) -> None:
    """Writes a file for `model: {name: ..., weights: FILE.h5}`.

    weights: a PyTorch `state_dict()`, or any mapping from such keys as `LAYER.weight` to
        arrays in PyTorch's shapes. Layers count from the input, in the mapping's order, or by
        number if all are numbered. Values are stored as float32.

    Raises ValueError on bad input, and then leaves `path` as it was.
    """
    if not isinstance(weights, Mapping) or not weights:
        raise InputError(
            "weights must map names such as '0.weight' to arrays, as state_dict() does"
        )
    layers: dict[str, dict[str, NDArray[np.float32]]] = {}
    for key, value in weights.items():
        match = KEY.fullmatch(str(key))
        if not match:
            raise InputError(f"{quote(str(key))}: none of fedtrial's layers holds such a tensor")
        layer, kind = match["layer"] or "", match["kind"]
        if kind == "num_batches_tracked":
            continue
        if match["depth"] and match["depth"] != "0":  # each of a stacked LSTM's layers counts
            layer, kind = f"{layer}+{match['depth']}", kind.removesuffix(match["depth"]) + "0"
        layers.setdefault(layer, {})[kind] = finite_floats(key, value)
    order = sorted(layers, key=int) if all(map(str.isdecimal, layers)) else list(layers)
    with creating(Path(path)) as file:
        for number, layer in enumerate(order):
            _check_shapes(layer, layers[layer])
            for kind, values in layers[layer].items():
                write_array(file, f"model/{number}/{kind.replace('.', '/')}", values)


def finite_floats(key: str, value: Any) -> NDArray[np.float32]:
    # A tensor may need a gradient, lie on a GPU, or have a type that NumPy lacks.
    given = np.asarray(value.detach().cpu().float().numpy() if hasattr(value, "detach") else value)
    if given.dtype.kind not in "fiu" or not given.size:
        raise InputError(f"{quote(key)}: not an array of real numbers")
    with np.errstate(over="ignore"):
        values = given.astype(np.float32)
    if not np.isfinite(values).all():
        raise InputError(f"{quote(key)}: holds NaN, infinity or a number past float32")
    return values


def _check_shapes(layer: str, arrays: Mapping[str, NDArray[np.float32]]) -> None:
    if "weight" not in arrays:  # the model `mean` is a bias alone
        if arrays.keys() & {"running_mean", "running_var"}:
            raise InputError(f"layer {quote(layer)}: has BatchNorm's statistics, but no weight")
        return
    shape = arrays["weight"].shape
    if len(shape) not in (1, 2, 4):
        raise InputError(
            f"layer {quote(layer)}: no dense, conv or groupnorm weight has the shape {shape}"
        )
    if "bias" in arrays and arrays["bias"].shape != shape[:1]:
        raise InputError(
            f"layer {quote(layer)}: a bias of shape {arrays['bias'].shape} does not fit a weight "
            f"of shape {shape}, whose first axis counts the outputs"
        )
