"""A study's results in memory."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fedtrial.errors import InputError, listing, quote
from fedtrial.results import deployed
from fedtrial.results.export import export_tables
from fedtrial.results.models import Weights, read_weights


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """What `fedtrial.load` returns. Text columns are categorical, in the study's order."""

    folder: Path
    name: str
    swept: list[str]  # the columns of the swept keys
    tables: dict[str, pd.DataFrame]  # the tables of results in results.h5, by name
    notes: list[str]  # the report's cautions, and whether runs are missing
    _labels: dict[str, tuple[str, int, int]] = field(default_factory=dict)  # for metrics.describe
    _plugins: Sequence[Any] = ()  # for what the program computes again
    _report: Sequence[tuple[str, str]] = ()  # the program's, as the rows of /report

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each setting, arm and seed that has finished."""
        return self.tables["runs"]

    @property
    def rounds(self) -> pd.DataFrame:
        """A row for each row of `runs` and each round."""
        return self.tables["rounds"]

    @property
    def clients(self) -> pd.DataFrame:
        """A row for each row of `runs` and each client."""
        return self.tables["clients"]

    @property
    def comparisons(self) -> pd.DataFrame:
        """A row for each setting, arm other than the baseline, and metric."""
        return self.tables["comparisons"]

    @property
    def settings(self) -> list[str]:
        return list(self.runs["setting"].unique())

    @property
    def arms(self) -> list[str]:
        return list(self.runs["arm"].cat.categories)

    def select(
        self,
        *,
        settings: str | Iterable[str] | None = None,
        arms: str | Iterable[str] | None = None,
    ) -> "Results":
        """The same results for some settings or arms. Comparisons keep their values."""
        tables = self.tables
        for column, given, known in (
            ("setting", settings, self.settings),
            ("arm", arms, self.arms),
        ):
            if given is None:
                continue
            wanted = [given] if isinstance(given, str) else list(given)
            if unknown := set(wanted) - set(known):
                name = quote(str(unknown.pop()))
                raise InputError(f"no {column} is named {name}; there are {listing(known)}")
            tables = {name: _keep(table, column, wanted) for name, table in tables.items()}
        if tables["runs"].empty:
            raise InputError("the selection holds no run")
        return replace(self, tables=tables, _report=())

    def weights(
        self, run: str, round: int | None = None, *, client: int | str | None = None
    ) -> Weights:
        """A run's global model after a round: by default the last, and with 0 the initial model.

        With `client`, a number or a name, it is the model that this client deploys at the end. The
        keys are `K.weight`, `K.bias` and so on, where K counts the layers that have parameters. A
        model from `save_model` has the keys of its module's `state_dict`.

        It warns if the client predicts from more than its weights, as under `knn-per`.
        Raises ValueError if that round's model was not kept, or if the run has no global model.
        """
        folder = self.run_folder(run)
        if client is None:
            return read_weights(folder, round)
        if round is not None:
            raise InputError("a client's model is that of the last round; leave out round")
        return deployed.client_weights(folder, self._plugins, client)

    def predictions(self, run: str) -> pd.DataFrame:
        """Each test row's `row`, `client`, `label` and chances `p0`, `p1`, ..., at the run's end.

        They come from the model that the row's client deploys. The run's data must still be there.
        """
        return deployed.predictions(self.run_folder(run), self._plugins)

    def run_folder(self, run: str) -> Path:
        if not isinstance(run, str):
            raise InputError("name one run by its text in the `run` column, as in runs.run.iloc[0]")
        return self.folder / "runs" / run

    def export(self, folder: str | os.PathLike[str], format: str = "csv") -> list[Path]:
        """Writes each table to `folder` as `csv` or `parquet`, and returns the files."""
        return export_tables(self.tables, Path(folder), format)

    def _repr_html_(self) -> str:
        from fedtrial.report.notebook import summary  # which imports this module

        return summary(self)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} ({len(table):,} rows)" for name, table in self.tables.items())
        return f"<Results of {quote(self.name or self.folder.name)}: {sizes}>"


def _keep(table: pd.DataFrame, column: str, wanted: list[str]) -> pd.DataFrame:
    if column not in table:
        return table
    kept = table[table[column].isin(wanted)].reset_index(drop=True)
    texts = kept.select_dtypes("category")
    return kept.assign(**{str(name): kept[name].cat.remove_unused_categories() for name in texts})
