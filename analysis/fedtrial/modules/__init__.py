"""Turns a PyTorch module into a model file. Only this folder's other files import PyTorch."""

import os
from typing import Any


def save_model(path: str | os.PathLike[str], module: Any, example_input: Any) -> None:
    """Writes a PyTorch module as a file for `model: {name: file, path: ...}`.

    module: takes one batch and returns its logits. It is traced in training mode, on a copy.
        Parameters that need no gradient stay frozen.
    example_input: a batch of any size: batch x features, batch x positions x features, or batch x
        channels x height x width. Whole numbers, batch x positions, are tokens.

    Raises ValueError with every operation that is not supported, and then leaves `path` as it was.
    """
    from fedtrial.modules.saving import write_module

    write_module(path, module, example_input)
