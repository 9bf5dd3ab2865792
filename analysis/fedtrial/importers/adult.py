"""The Adult census data (Becker and Kohavi), as the UCI repository ships it."""

from pathlib import Path

from fedtrial.dataset import Dataset
from fedtrial.tables.convert import convert
from fedtrial.tables.delimited import read_headless
from fedtrial.tables.recipe import Recipe

COLUMNS = (
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education-num",
    "marital-status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital-gain",
    "capital-loss",
    "hours-per-week",
    "native-country",
    "income",
)


def import_adult(folder: Path) -> Dataset:
    tables = [read_headless(folder / name, COLUMNS, "|") for name in ("adult.data", "adult.test")]
    return convert(tables[:1], tables[1:], Recipe(label="income", group=["sex", "race"]))
