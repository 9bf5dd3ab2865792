"""Runs a module once, and records each PyTorch function that its input passes through."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from fedtrial.modules.graph import Graph, UnsupportedError, View, counting, require

Handler = Callable[..., object]
HANDLERS: dict[str, Handler] = {}

REARRANGING = {
    *("view", "reshape", "flatten", "unflatten", "permute", "transpose", "swapaxes", "movedim"),
    *("squeeze", "unsqueeze", "getitem", "select", "narrow", "chunk", "split", "unbind", "T", "mT"),
    *("t", "expand", "cat", "concat", "concatenate", "stack"),
}
UNCHANGING = {"contiguous", "clone", "float", "long", "to", "type_as"}
SHAPE_ONLY = {"zeros_like", "ones_like", "new_zeros", "new_ones", "new_full"}
READING = {"bool", "item", "tolist", "numpy", "int", "float", "index", "setitem"}


def handles(*names: str) -> Callable[[Handler], Handler]:
    """A handler gets the trace and the function's arguments, and describes its result."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


@dataclass(frozen=True)
class Parameter:
    """Entries of a parameter: all of them, unless there is an index."""

    name: str
    index: Tensor | None = None


@dataclass(frozen=True)
class Unusable:
    """A tensor that no layer may read. Without a reason, its fault has been listed already."""

    reason: str = ""


class Trace(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, module: torch.nn.Module, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.state: dict[str, Tensor] = module.state_dict(keep_vars=True)
        self.names = {id(tensor): name for name, tensor in reversed(self.state.items())}
        self.used: set[str] = set()
        self.constants: dict[str, Tensor] = {}
        self.faults: dict[str, None] = {}  # in order, each once
        self.modules = [""]
        # The tensors are kept, so that no later one takes an id.
        self._known: dict[int, tuple[Tensor, object]] = {}
        for name, parameter in module.named_parameters():
            self.bind(parameter, Parameter(name))

    def bind(self, tensor: Tensor, meaning: object) -> None:
        self._known[id(tensor)] = (tensor, meaning)

    def meaning(self, tensor: object) -> object:
        """None for a constant."""
        meaning = self._known.get(id(tensor), (None, None))[1]
        if isinstance(meaning, Unusable):
            raise UnsupportedError(meaning.reason)
        return meaning

    def view(self, tensor: object) -> View:
        meaning = self.meaning(tensor)
        if not isinstance(meaning, View):
            raise UnsupportedError("its input must be the output of a layer")
        return meaning

    def tensors(self, *roles: Tensor | None, frozen: tuple[int, ...] = ()) -> dict[str, Any]:
        """A layer's options for its weight, bias, running mean and running variance."""
        options: dict[str, Any] = {"frozen": list(frozen)}
        keys = ("weight", "bias_name", "running_mean", "running_var")
        for role, tensor in enumerate(roles):
            if tensor is None:
                continue
            self.meaning(tensor)
            require(id(tensor) in self.names, "its weights must be the module's own, unchanged")
            name = options[keys[role]] = self.names[id(tensor)]
            require(name not in self.used, f"{name} is used twice, and weights cannot be shared")
            self.used.add(name)
            if role < 2 and not tensor.requires_grad:
                options["frozen"].append(role)
        return options

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        traced = [each for each in _tensors_in([args, kwargs]) if id(each) in self._known]
        versions = [each._version for each in traced]
        result = function(*args, **kwargs)
        name = function.__name__
        name = (function.__self__.__name__ if name == "__get__" else name).strip("_")
        outputs = list(_tensors_in(result))
        if not traced or name in SHAPE_ONLY or not (outputs or name in READING):
            return result
        self.graph.place = _place(self.modules[-1])
        try:
            require(outputs, "control flow and writes cannot depend on the data")
            described = self._describe(name, function, args, kwargs)
            meanings = list(described) if isinstance(described, tuple | list) else [described]
        except UnsupportedError as error:
            if str(error):
                self.faults[f"{self.graph.place}: {name}: {error}"] = None
            meanings = [Unusable()] * len(outputs)
        for tensor, version in zip(traced, versions, strict=True):
            if tensor._version != version:
                self._forget_aliases(tensor)
        for output, meaning in zip(outputs, meanings, strict=False):
            self.bind(output, meaning)
        return result

    def _describe(self, name: str, function: Any, args: Any, kwargs: dict[str, Any]) -> object:
        if name in UNCHANGING:
            return self.meaning(args[0])
        if name in REARRANGING:
            return self._rearranged(function, args, kwargs)
        require(name in HANDLERS, "fedtrial has no such layer")
        try:
            inspect.signature(HANDLERS[name]).bind(self, *args, **kwargs)
        except TypeError as error:
            raise UnsupportedError(f"this form is not supported ({error})") from error
        return HANDLERS[name](self, *args, **kwargs)

    def _rearranged(self, function: Any, args: Any, kwargs: dict[str, Any]) -> object:
        sources = [self.meaning(each) for each in _tensors_in(args[0])]
        is_fixed = all(id(each) not in self._known for each in _tensors_in([args[1:], kwargs]))
        require(is_fixed, "an index cannot depend on the data")
        first: Any = sources[0]
        if isinstance(first, Parameter) and len(sources) == 1:
            indexes = [counting(*args[0].shape) if first.index is None else first.index]
        else:
            views = [self.view(each) for each in _tensors_in(args[0])]
            require(len({view.factor for view in views}) == 1, "the parts are scaled differently")
            indexes = [view.index.contiguous() for view in views]
        given = indexes[0] if isinstance(args[0], Tensor) else indexes
        return [replace(first, index=i) for i in _tensors_in(function(given, *args[1:], **kwargs))]

    def _forget_aliases(self, changed: Tensor) -> None:
        memory = changed.untyped_storage().data_ptr()
        for tensor, _ in list(self._known.values()):
            if tensor.untyped_storage().data_ptr() == memory:
                self.bind(tensor, Unusable("its input was changed in place, through another view"))


def _tensors_in(tree: object) -> Iterator[Tensor]:
    if isinstance(tree, Tensor):
        yield tree
    elif isinstance(tree, list | tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from _tensors_in(item)


def _place(module: str) -> str:
    """The submodule that is running, and the line of the user's own code that led there."""
    libraries = (str(Path(torch.__file__).parent), str(Path(__file__).parent))
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(libraries):
        if frame.f_code.co_name == "save_model":
            return module or "forward"
        frame = frame.f_back
    line = f" ({Path(frame.f_code.co_filename).name}:{frame.f_lineno})" if frame else ""
    return (module or "forward") + line
