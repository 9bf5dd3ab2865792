"""Gives each column of a table its role, and makes the data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fedtrial.dataset import Array, Dataset, Features, Split, hold_out
from fedtrial.errors import InputError, quote
from fedtrial.progress import shown
from fedtrial.tables.categories import Categories, find_categories
from fedtrial.tables.encode import Encoded, Rows, encode_categories, encode_numbers, encode_text
from fedtrial.tables.header import Header
from fedtrial.tables.labels import Labels, read_labels
from fedtrial.tables.numeric import holds_numbers, is_missing
from fedtrial.tables.reader import Dialect, names_of_files, read_table
from fedtrial.tables.recipe import Recipe
from fedtrial.tables.rows import read_clients, read_split
from fedtrial.tables.sheet import Sheet
from fedtrial.tables.table import Table
from fedtrial.text import words_of
from fedtrial.tokens import Vocabulary, next_token_windows

FILE_COLUMN = "(file)"


def import_tables(
    paths: Sequence[Path], tests: Sequence[Path], dialect: Dialect, header: Header, recipe: Recipe
) -> Dataset:
    """Several files are one client each, unless a column names the clients."""
    recipe = recipe.folded()
    training, testing = ([read_table(p, dialect, header) for p in each] for each in (paths, tests))
    if len(paths) > 1 and recipe.client is None:
        if len(tests) not in (0, 1, len(paths)):
            raise InputError("give one --test file, or one for each client, in the same order")
        names = names_of_files(paths)
        recipe = replace(recipe, client=FILE_COLUMN, categorical=[*recipe.categorical, FILE_COLUMN])
        training = [t.with_constant(FILE_COLUMN, x) for t, x in zip(training, names, strict=True)]
        if len(tests) > 1:
            testing = [t.with_constant(FILE_COLUMN, x) for t, x in zip(testing, names, strict=True)]
    return convert(training, testing, recipe)


def convert(training: Sequence[Table], testing: Sequence[Table], recipe: Recipe) -> Dataset:
    recipe.check(training[0])
    inputs = recipe.inputs(training[0])
    numeric = [name for name in inputs if name not in (*recipe.text, *recipe.categorical)]
    sheet = Sheet(training, testing, recipe.decimal, [*numeric, *filter(None, [recipe.label])])
    labels, clients, train, test, left_out = _choose_rows(sheet, recipe, inputs)
    groups = {
        name: find_categories(sheet.column(name), np.r_[train, test], recipe.spelling(name))
        for name in recipe.group
    }
    stored_groups = {name.replace("/", "_"): found for name, found in groups.items()}

    def split(features: Features, answers: Array, rows: Array) -> Split:
        has_client = clients and (rows is train or (clients.codes[rows] >= 0).any())
        members = {name: found.codes[rows] for name, found in stored_groups.items()}
        return Split(
            features, answers, clients.codes[rows] if clients and has_client else None, members
        )

    roles = [(recipe.label, labels.note)] if recipe.label else []
    roles += [(recipe.client, clients.describe("clients"))] if clients and recipe.client else []
    vocabulary: list[str] = []
    class_names, feature_names = labels.class_names, []
    if recipe.sequence:
        vocabulary, parts = _sequences(sheet, recipe, recipe.sequence, labels, train, test)
        class_names = class_names if recipe.label else vocabulary
        roles += [(recipe.sequence, f"sequence of {recipe.tokens}, {len(vocabulary):,} tokens")]
    else:
        encoded = _encode_all(sheet, recipe, inputs, Rows(train, test), clients)
        blocks = [each.block for each in encoded.values() if each.block is not None]
        if not blocks:
            raise InputError(f"{training[0].path}: no column is left to be a feature")
        parts = [(Features(blocks, rows), labels.values[rows], rows) for rows in (train, test)]
        feature_names = [name for each in encoded.values() for name in each.names]
        roles += [(name, each.note) for name, each in encoded.items()]
    roles += [(name, found.describe("groups")) for name, found in groups.items()]
    used = {name for name, _ in roles} - set(recipe.drop)
    roles += [(x, "not a feature") for x in dict.fromkeys(training[0].names) if x and x not in used]
    return Dataset(
        split(*parts[0]),
        split(*parts[1]) if len(parts[1][2]) else None,
        class_names=class_names,
        client_names=clients.names if clients else (),
        feature_names=feature_names,
        group_names={name: found.names for name, found in stored_groups.items()},
        has_tokens=bool(recipe.sequence),
        vocabulary=vocabulary,
        notes=_notes(sheet.tables, roles, left_out),
    )


def _choose_rows(
    sheet: Sheet, recipe: Recipe, inputs: Sequence[str]
) -> tuple[Labels, Categories | None, Array, Array, dict[str, int]]:
    """Also returns the training rows, the test rows, and how many are left out for each reason."""
    train = sheet.in_training_tables
    test = ~train
    if recipe.split:
        train, test = read_split(sheet.column(recipe.split))
    usable = train | test
    left_out = {"validation rows": int((~usable).sum())}
    for name in inputs if recipe.drop_incomplete else ():
        usable = usable & ~sheet.column(name).where(is_missing)
    left_out["rows with a missing feature"] = int(((train | test) & ~usable).sum())
    if not (train & usable).any():
        raise InputError(f"{sheet.tables[0].path}: every training row has a missing feature")
    labels = read_labels(sheet, recipe, train & usable, usable)
    left_out["rows without a label"] = int((usable & ~labels.present).sum())
    for table, rows in ((sheet.tables[0], train), (sheet.tables[-1], test)):
        if rows.any() and not (rows & usable & labels.present).any():
            raise InputError(f"{table.path}: no row has a value in {quote(recipe.label or '')}")
    train, test = (rows & usable & labels.present for rows in (train, test))
    clients = read_clients(sheet, recipe, train, test)
    if not test.any():
        by_class = np.zeros(len(train), np.int64) if recipe.regression else labels.values
        strata = clients.codes if clients else by_class
        test[train] = hold_out(strata[train], recipe.test_share, recipe.seed)
    return labels, clients, np.flatnonzero(train & ~test), np.flatnonzero(test), left_out


def _encode_all(
    sheet: Sheet, recipe: Recipe, inputs: Sequence[str], rows: Rows, clients: Categories | None
) -> dict[str, Encoded]:
    encoded, faults = {}, {}
    for name in shown(inputs, "Converting", "columns"):
        try:
            encoded[name] = _encode(sheet, name, recipe, rows, clients)
        except InputError as error:
            faults[name] = error
    if len(faults) == 1:
        raise next(iter(faults.values()))
    if faults:
        lines = "".join(f"\n  {error}" for error in faults.values())
        raise InputError(
            f"{len(faults)} columns cannot be used as they are. --drop leaves one out, and with "
            f"`import table`, --keep names the only ones to use.{lines}"
        )
    return encoded


def _encode(
    sheet: Sheet, name: str, recipe: Recipe, rows: Rows, clients: Categories | None
) -> Encoded:
    if name in recipe.text:
        return encode_text(sheet.column(name), recipe.text_features)
    numbers = None if name in recipe.categorical else sheet.plain_numbers(name)
    if numbers is None:
        column = sheet.column(name)
        if name in recipe.categorical or not holds_numbers(column):
            return encode_categories(column, rows, recipe.spelling(name))
        numbers = sheet.numbers(name, "correct it, or name the column in --categorical or --drop")
    return encode_numbers(name, numbers, rows, recipe.scale, clients.codes if clients else None)


def _sequences(
    sheet: Sheet, recipe: Recipe, name: str, labels: Labels, train: Array, test: Array
) -> tuple[list[str], list[tuple[Features, Array, Array]]]:
    """The vocabulary, and for each split its tokens, its labels and their rows of the table."""
    cells = "\0".join(table.text(name) for table in sheet.tables).split("\0")
    texts: Sequence[Sequence[str]] = [*map(words_of, cells)] if recipe.tokens == "words" else cells
    vocabulary = Vocabulary((texts[row] for row in train), recipe.vocabulary)
    parts = []
    for rows in (train, test):
        own = [texts[row] for row in rows]
        if recipe.label:
            tokens, answers = vocabulary.padded(own, recipe.length), labels.values[rows]
            parts.append((Features.whole(tokens), answers, rows))
        else:
            tokens, answers, origins = next_token_windows(vocabulary, own, recipe.length)
            parts.append((Features.whole(tokens), answers, rows[origins]))
    return vocabulary.names, parts


def _notes(
    tables: Sequence[Table], roles: list[tuple[str, str]], left_out: dict[str, int]
) -> list[str]:
    notes = [
        f"{table.path}: {len(table.lines):,} rows from line {table.lines[0]}"
        + (f", separated by {table.separator!r}" if table.separator else "")
        for table in tables
    ]
    if not tables[0].names[0]:
        roles = [*roles, ("", "left out: the first column has no name, like a row index")]
    width = max(len(quote(name)) for name, _ in roles)
    notes += [f"  {quote(name):{width}}  {role}" for name, role in roles]
    return notes + [f"{count:,} {rows} are left out" for rows, count in left_out.items() if count]
