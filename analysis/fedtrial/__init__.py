"""The Python side of fedtrial, a benchmark suite for federated learning."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fedtrial import figures
    from fedtrial.arrays import save_dataset
    from fedtrial.conformance import check
    from fedtrial.modules import save_model
    from fedtrial.plugins.components import Aggregation, Method, Unlearning
    from fedtrial.program import StoppedError
    from fedtrial.results.loading import load
    from fedtrial.results.study import Results
    from fedtrial.studies import plan, replay, run, solve
    from fedtrial.weights import save_weights

__all__ = [
    "Aggregation",
    "Method",
    "Results",
    "StoppedError",
    "Unlearning",
    "check",
    "figures",
    "load",
    "plan",
    "replay",
    "run",
    "save_dataset",
    "save_model",
    "save_weights",
    "solve",
]

# pandas and Matplotlib take a second to import, so each name is imported when it is first used.
_MODULES = {
    **dict.fromkeys(["Aggregation", "Method", "Unlearning"], "plugins.components"),
    **dict.fromkeys(["plan", "replay", "run", "solve"], "studies"),
    "Results": "results.study",
    "StoppedError": "program",
    "check": "conformance",
    "load": "results.loading",
    "save_dataset": "arrays",
    "save_model": "modules",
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
