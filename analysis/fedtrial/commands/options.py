"""Flags and types of values that several importers share."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from fedtrial.importers.arrays import Task

Options = TypeVar("Options")
MAX_SIDE = 4096


def add_task(parser: argparse.ArgumentParser) -> Any:
    """Returns the group of flags that each choose the test rows, for the caller's further ones."""
    add = parser.add_argument
    add("--regression", action="store_true", help="the label is a real target, not a class")
    add(
        "--seed",
        type=bounded(int, 0, 2**32 - 1),
        default=Task.seed,
        help="picks the rows to hold out",
    )
    test = parser.add_mutually_exclusive_group()
    test.add_argument(
        "--test-share",
        type=bounded(float, 0, 0.99),
        default=Task.test_share,
        metavar="SHARE",
        help="the share of rows to hold out, if there are no test rows (default: %(default)s)",
    )
    return test


def from_arguments(kind: type[Options], args: argparse.Namespace) -> Options:
    """Fills a dataclass's fields from the flags of the same names."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: getattr(args, name) for name in names if name in args})


def bounded(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return kind(text)

    return number


def size(text: str) -> tuple[int, int]:
    height, _, width = text.lower().partition("x")
    side = bounded(int, 1, MAX_SIDE)
    return int(side(height)), int(side(width or height))
