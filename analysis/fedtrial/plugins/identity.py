"""A digest of a component's source, which enters the names of its runs."""

import ast
import dataclasses
import hashlib
import inspect
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType

import numpy as np

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def digest_of(kind: type) -> int:
    """Covers its hooks, its declarations and the user's own functions and values that they name.

    Comments and the place of the code do not count, so a class gives the same runs from a notebook
    and from a file.
    """
    text = "\n".join(_describe(kind, set(), is_root=True))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") or 1


def _is_users(value: type | FunctionType) -> bool:
    module = inspect.getmodule(value)
    is_ours = value.__module__.partition(".")[0] in ("fedtrial", "builtins")
    return not is_ours and not str(getattr(module, "__file__", "")).startswith(_LIBRARIES)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _bytecode(code: CodeType) -> str:
    constants = [
        _bytecode(c)
        if isinstance(c, CodeType)
        else sorted(map(repr, c))
        if isinstance(c, frozenset)
        else c
        for c in code.co_consts
    ]
    return repr((code.co_code, code.co_names, constants))


def _describe_function(function: FunctionType, seen: set[int]) -> Iterator[str]:
    try:
        yield ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
    except (OSError, SyntaxError):  # typed at a prompt, or a lambda in a longer statement
        yield _bytecode(function.__code__)
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    named = {
        name: function.__globals__[name]
        for name in _names_in(function.__code__)
        if name in function.__globals__
    }
    yield from _describe([function.__defaults__, function.__kwdefaults__, named], seen)
    yield from _describe({name: cell.cell_contents for name, cell in cells}, seen)


def _describe_class(kind: type, seen: set[int]) -> Iterator[str]:
    yield kind.__name__
    if dataclasses.is_dataclass(kind):
        yield from _describe(
            {field.name: field.default for field in dataclasses.fields(kind)}, seen
        )
    members = {
        name: value
        for name, value in vars(kind).items()
        if not name.startswith("__") or name in ("__post_init__", "__call__")
    }
    if not dataclasses.is_dataclass(kind):
        members["__init__"] = vars(kind).get("__init__")
    yield from _describe([members, kind.__bases__], seen)


def _describe(value: object, seen: set[int], is_root: bool = False) -> Iterator[str]:
    value = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
    if isinstance(value, type | FunctionType):
        if id(value) in seen or not (is_root or _is_users(value)):
            yield value.__name__
            return
        seen.add(id(value))
        yield from (
            _describe_class(value, seen)
            if isinstance(value, type)
            else _describe_function(value, seen)
        )
    elif isinstance(value, Mapping):
        for key in sorted(value, key=repr):
            yield repr(key)
            yield from _describe(value[key], seen)
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value if isinstance(value, list | tuple) else sorted(value, key=repr):
            yield from _describe(item, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, str | bytes | int | float | np.generic | None):
        yield repr(value)
    else:
        yield from _describe(type(value), seen)
        if _is_users(type(value)) and id(value) not in seen:
            seen.add(id(value))
            yield from _describe(getattr(value, "__dict__", {}), seen)
