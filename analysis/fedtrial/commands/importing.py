"""python -m fedtrial import"""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

import h5py

from fedtrial.datafile import write_dataset
from fedtrial.dataset import Dataset
from fedtrial.errors import InputError
from fedtrial.importers.adult import import_adult
from fedtrial.importers.leaf import import_leaf
from fedtrial.importers.pfllib import import_pfllib
from fedtrial.importers.svhn import import_svhn
from fedtrial.tables.convert import Recipe, import_csv
from fedtrial.tables.reader import Dialect
from fedtrial.text import DEFAULT_WIDTH, MAX_WIDTH


def configure(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_subparsers(required=True, dest="format")

    def add_format(
        name: str, source: str, about: str, read: Callable[[argparse.Namespace], Dataset]
    ) -> argparse.ArgumentParser:
        sub = formats.add_parser(name, help=about, description=f"Imports {about}.")
        sub.add_argument("source", type=Path, metavar=source)
        sub.add_argument("--out", type=Path, required=True, metavar="X.h5", help="file to write")
        sub.set_defaults(run=lambda args: _import(read, args))
        return sub

    csv = add_format("csv", "FILE", "a table with a header row", _read_csv)
    _add_csv_options(csv)
    add_format("adult", "DIR", "UCI's adult.data and adult.test", lambda a: import_adult(a.source))
    leaf = add_format(
        "leaf", "DIR", "LEAF's train/ and test/", lambda a: import_leaf(a.source, a.text_features)
    )
    add_format("pfllib", "DIR", "a data set made by PFLlib", lambda a: import_pfllib(a.source))
    add_format("svhn", "DIR", "SVHN's two 32x32 .mat files", lambda a: import_svhn(a.source))
    for sub in (csv, leaf):
        sub.add_argument(
            "--text-features",
            type=_bounded(int, 1, MAX_WIDTH),
            default=DEFAULT_WIDTH,
            metavar="N",
            help="hashed features for each text (default: %(default)s)",
        )


def _add_csv_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--label", required=True, metavar="COLUMN", help="the column to predict")
    add("--regression", action="store_true", help="the label is a real target, not a class")
    add("--client", metavar="COLUMN", help="each row's client, for `partition: natural`")
    for flag, about in {
        "--group": "store its values as groups of rows",
        "--text": "free text, which becomes hashed n-grams",
        "--categorical": "categories exactly as written, whatever they look like",
        "--drop": "not a feature",
    }.items():
        add(flag, action="append", default=[], metavar="COLUMN", help=f"{about}; repeatable")
    test = parser.add_mutually_exclusive_group()
    test.add_argument("--test", type=Path, metavar="FILE", help="a table of test rows")
    test.add_argument(
        "--test-share",
        type=_bounded(float, 0, 0.99),
        default=Recipe.test_share,
        metavar="SHARE",
        help="the share of rows to hold out (default: %(default)s)",
    )
    add("--seed", type=_bounded(int, 0, 2**32 - 1), default=Recipe.seed, help="picks those rows")
    add("--separator", type=_separator, metavar="CHAR", help="default: one of , ; | and tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", default=Dialect.encoding, help="such as cp1252 (default: %(default)s)")


def _read_csv(args: argparse.Namespace) -> Dataset:
    recipe = Recipe(**{option.name: getattr(args, option.name) for option in fields(Recipe)})
    return import_csv(args.source, args.test, Dialect(args.separator, args.encoding), recipe)


def _import(read: Callable[[argparse.Namespace], Dataset], args: argparse.Namespace) -> None:
    for source in (args.source, getattr(args, "test", None)):
        if source is not None and _would_overwrite(args.out, source):
            raise InputError(f"--out {args.out} would overwrite the input; name another file")
    dataset = read(args)
    write_dataset(args.out, dataset)
    print(*dataset.notes, f"{args.out}: {dataset.summary()}", sep="\n")


def _would_overwrite(out: Path, source: Path) -> bool:
    """No importer reads HDF5, so such a file in a source folder is an earlier import."""
    if not (out.is_file() and source.exists()):
        return False
    inside = source.resolve() in (out.parent.resolve() / out.name).parents
    return out.samefile(source) or (inside and not h5py.is_hdf5(out))


def _bounded(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return kind(text)

    return number


def _separator(text: str) -> str:
    if text in ("tab", "\\t"):
        return "\t"
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("must be one character, or 'tab'")
    return text
