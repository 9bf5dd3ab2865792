"""The Python side of fedtrial, a benchmark suite for federated learning."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fedtrial import figures
    from fedtrial.arrays import save_dataset
    from fedtrial.modules.saving import save_model
    from fedtrial.results.loading import load
    from fedtrial.results.study import Results
    from fedtrial.weights import save_weights

__all__ = ["Results", "figures", "load", "save_dataset", "save_model", "save_weights"]

# pandas and Matplotlib take a second to import, so each name is imported when it is first used.
_MODULES = {
    "Results": "results.study",
    "load": "results.loading",
    "save_dataset": "arrays",
    "save_model": "modules.saving",
    "save_weights": "weights",
}


def __getattr__(name: str) -> object:
    if name == "figures":
        return import_module("fedtrial.figures")
    if name in _MODULES:
        return getattr(import_module(f"fedtrial.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'fedtrial' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
