"""The flags of `import table` and `import csv`."""

import argparse
import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

from fedtrial.commands.options import add_task, bounded, from_arguments
from fedtrial.dataset import Dataset
from fedtrial.errors import InputError
from fedtrial.tables.categories import Spelling
from fedtrial.tables.column import fold
from fedtrial.tables.convert import import_tables
from fedtrial.tables.header import Header
from fedtrial.tables.reader import Dialect
from fedtrial.tables.recipe import Recipe

LISTS = {
    "--group": "store its values as groups of rows",
    "--text": "free text, which becomes hashed n-grams",
    "--categorical": "categories, whatever they look like",
    "--drop": "not a feature",
}


def _configure_both(parser: argparse.ArgumentParser, needs_label: bool) -> Any:
    add = parser.add_argument
    add("--label", required=needs_label, metavar="COLUMN", help="the column to predict")
    add("--client", metavar="COLUMN", help="each row's client, for `partition: natural`")
    add("--separator", type=_separator, metavar="CHAR", help="default: one of , ; | and tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", default=Dialect.encoding, help="such as cp1252 (default: %(default)s)")
    return add_task(parser)


def configure_csv(parser: argparse.ArgumentParser) -> None:
    test = _configure_both(parser, needs_label=True)
    test.add_argument("--test", type=Path, metavar="FILE", help="a table of test rows")
    for flag, about in LISTS.items():
        parser.add_argument(
            flag, action="append", default=[], metavar="COLUMN", help=f"{about}; repeatable"
        )


def configure_table(parser: argparse.ArgumentParser) -> None:
    test = _configure_both(parser, needs_label=False)
    test.add_argument(
        "--test",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="the test rows",
    )
    test.add_argument("--split", metavar="COLUMN", help="says train or test in each row")
    add = parser.add_argument
    for flag, about in (
        LISTS | {"--keep": "the only features", "--columns": "the names, if there is no header"}
    ).items():
        add(flag, type=_names, action="extend", default=[], metavar="A,B", help=about)
    add(
        "--header", action=argparse.BooleanOptionalAction, help="without one, columns are 0, 1, ..."
    )
    add("--sheet", metavar="NAME", help="of a workbook")
    about = "rename labels, as in 0=healthy,*=ill; * is the rest"
    add("--recode", type=_recoding, action="extend", default=[], metavar="OLD=NEW", help=about)
    add("--drop-incomplete", action="store_true", help="leave out rows with a missing feature")
    about = "standardise numbers over all training rows (the default), by client, or not at all"
    add("--scale", choices=["all", "client", "none"], default=Recipe.scale, help=about)
    add(
        "--sequence",
        metavar="COLUMN",
        help="text for lstm or transformer; without --label, the next token is predicted",
    )
    add(
        "--tokens",
        choices=["characters", "words"],
        default=Recipe.tokens,
        help="default: %(default)s",
    )
    add(
        "--length",
        type=bounded(int, 1, 100_000),
        default=Recipe.length,
        metavar="N",
        help="tokens in a row (default: %(default)s)",
    )
    add(
        "--vocabulary",
        type=bounded(int, 3, 100_000),
        default=Recipe.vocabulary,
        metavar="N",
        help="the most different tokens (default: %(default)s)",
    )


def read_csv(args: argparse.Namespace) -> Dataset:
    recipe = replace(from_arguments(Recipe, args), declared=Spelling.AS_WRITTEN)
    header = Header(fold(args.label), on_numbers="warn")
    tests = [args.test] if args.test else []
    return import_tables([args.source], tests, from_arguments(Dialect, args), header, recipe)


def read_table(args: argparse.Namespace) -> Dataset:
    if args.label is None and (args.sequence is None or args.regression or args.recode):
        raise InputError("give --label; or --sequence alone, to predict each next token of a text")
    if args.columns and args.header:
        raise InputError("--columns is for a table without a header, so it goes without --header")
    header = Header(
        fold(args.sequence if args.label is None else args.label), args.columns, args.header
    )
    dialect, recipe = from_arguments(Dialect, args), from_arguments(Recipe, args)
    return import_tables(args.source, args.test, dialect, header, recipe)


def _names(text: str) -> list[str]:
    """A name that holds a comma is quoted, as in a CSV file."""
    return [name for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip()]


def _recoding(text: str) -> list[tuple[str, str]]:
    pairs = [item.rpartition("=")[::2] for item in _names(text)]
    if not pairs or not all(old.strip() and new.strip() for old, new in pairs):
        raise argparse.ArgumentTypeError("must be pairs such as 0=healthy,*=ill")
    return [(old.strip(), new.strip()) for old, new in pairs]


def _separator(text: str) -> str:
    if text in ("tab", "\\t"):
        return "\t"
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("must be one character, or 'tab'")
    return text
