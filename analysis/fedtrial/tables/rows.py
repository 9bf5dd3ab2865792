"""Gives each row of a table its client, and its place in the training or the test set."""

from dataclasses import replace

import numpy as np

from fedtrial.dataset import Array
from fedtrial.tables.categories import UNSEEN, Categories, find_categories
from fedtrial.tables.column import Column
from fedtrial.tables.recipe import Recipe
from fedtrial.tables.sheet import Sheet

TRAIN_WORDS, TEST_WORDS = ("train", "training"), ("test", "testing")
VALIDATION_WORDS = ("val", "valid", "validation", "dev")


def read_split(column: Column) -> tuple[Array, Array]:
    """Marks the training rows and the test rows. Validation rows are neither."""
    train, test, validation = (
        column.where(lambda cell, words=words: cell.casefold() in words)  # type: ignore[misc]
        for words in (TRAIN_WORDS, TEST_WORDS, VALIDATION_WORDS)
    )
    column.refuse(~(train | test | validation), "is none of train, test and validation")
    for rows, word in ((train, "train"), (test, "test")):
        if not rows.any():
            raise column.error(f"has no row that says {word}")
    return train, test


def read_clients(sheet: Sheet, recipe: Recipe, train: Array, test: Array) -> Categories | None:
    """Clients without training rows come last. A test table need not have the client column."""
    name = recipe.client
    if name is None:
        return None
    for table in sheet.training_tables:
        table.require(name)
    column = Column.join(
        [(t if name in t.names else t.with_constant(name, "")).column(name) for t in sheet.tables]
    )
    is_named = column.where(bool)
    column.refuse(train & ~is_named, "names no client")
    found = find_categories(column, np.flatnonzero(train), recipe.spelling(name))
    is_new = test & is_named & (found.codes == UNSEEN)
    new = find_categories(column, np.flatnonzero(is_new), recipe.spelling(name))
    codes = np.where(is_new, new.codes + len(found.names), found.codes)
    return replace(found, names=found.names + new.names, codes=codes)
