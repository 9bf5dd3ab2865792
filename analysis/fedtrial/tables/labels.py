"""Reads the column to predict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fedtrial.dataset import Array
from fedtrial.errors import quote
from fedtrial.tables.categories import UNSEEN, Categories, find_categories
from fedtrial.tables.column import Column, fold
from fedtrial.tables.encode import mostly_different
from fedtrial.tables.numeric import MISSING_WORDS, holds_numbers, is_number
from fedtrial.tables.recipe import Recipe
from fedtrial.tables.sheet import Sheet

MAX_UNDECLARED_CLASSES = 1000


@dataclass(frozen=True)
class Labels:
    values: Array
    present: Array  # marks the rows that have a label
    class_names: list[str]
    note: str


def read_labels(sheet: Sheet, recipe: Recipe, train: Array, usable: Array) -> Labels:
    """`train` marks the rows that give the classes, and `usable` all that are to be kept."""
    if recipe.label is None:  # the next token is the label
        return Labels(np.zeros(len(train), np.int64), np.ones_like(train), [], "")
    if recipe.regression:
        targets = sheet.numbers(recipe.label, "--regression needs one")
        return Labels(targets, ~np.isnan(targets), [], "real target, unscaled")
    return _read_classes(sheet, recipe.label, recipe, train, usable)


def _recoded(column: Column, pairs: Sequence[tuple[str, str]], rows: Array) -> Categories:
    """The new classes are numbered in the order in which the pairs name them."""

    def key(value: str) -> str | float:
        is_plain = is_number(value) and value.isascii() and not set(value) & set(", '")
        return float(value) if is_plain and value.count(".") < 2 else fold(value).removesuffix(".")

    names = list(dict.fromkeys(new for _, new in pairs))
    number = {key(old): names.index(new) for old, new in pairs}
    keys = [key(value) for value in column.values]
    for old, _ in pairs:
        if old != "*" and key(old) not in keys:
            raise column.error(f"has no label {quote(old)} to recode")
    codes = np.array([number.get(each, number.get("*", UNSEEN)) for each in keys])[column.codes]
    column.refuse(rows & (codes == UNSEEN), "is not in --recode; `*=NAME` takes the rest")
    return Categories(names, codes, None)


def _read_classes(sheet: Sheet, name: str, recipe: Recipe, train: Array, usable: Array) -> Labels:
    declared = name in recipe.categorical
    column = sheet.column(name)
    present = column.where(bool)
    if not declared and holds_numbers(column):
        numbers = sheet.numbers(name, "correct it, or name the column in --categorical")
        present = ~np.isnan(numbers)
        column.refuse(
            present & (numbers != np.rint(numbers)),
            "is not a whole number; give --regression, or name the column in --categorical",
        )
        distinct, codes = np.unique(numbers, return_inverse=True)
        column = replace(column, values=[f"{number:.0f}" for number in distinct], codes=codes)
    elif not declared:
        column.refuse(
            column.where(lambda value: value.casefold() in MISSING_WORDS),
            "may be a class or a missing label; empty it, or name the column in --categorical",
        )
    rows = np.flatnonzero(present & train)
    found = (
        _recoded(column, recipe.recode, present & usable)
        if recipe.recode
        else find_categories(column, rows, recipe.spelling(name))
    )
    count = len(found.names)
    if count < 2:
        raise column.error(f"needs at least two classes, but has {count}")
    if not declared and (count > MAX_UNDECLARED_CLASSES or mostly_different(count, len(rows))):
        raise column.error(
            f"has {count:,} different values in {len(rows):,} rows; give --regression, or name it "
            "in --categorical if they are classes"
        )
    column.refuse(
        present & usable & (found.codes == UNSEEN), "is not a class of the training table"
    )
    return Labels(found.codes, present, found.names, f"label, {found.describe('classes')}")
