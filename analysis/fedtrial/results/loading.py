"""Reads results.h5, checks that it is current, and gives every row its place in the study."""

import os
import shlex
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import pandas as pd

from fedtrial.errors import InputError
from fedtrial.hdf5 import opening, text_attribute
from fedtrial.results import version_1
from fedtrial.results.manifest import Manifest, Place, read_manifest
from fedtrial.results.study import Results
from fedtrial.results.table import read_table

PLACE = list(Place._fields)


def load(folder: str | os.PathLike[str], *, plugins: Sequence[Any] = ()) -> Results:
    """Reads a study's folder, or its results.h5.

    plugins: the classes or files of the study's own methods. Only `predictions` and a client's
        `weights` need them, since a results folder never loads code.

    Raises ValueError if results.h5 is missing, damaged, out of date or of a newer format. Warns
    if some of the study's runs have not finished.
    """
    path = _locate(Path(folder))
    with opening(path, _remedy(path.parent)) as file:
        name = text_attribute(file, "name")
        groups = {key: file[key] for key in ("runs", "rounds", "clients", "comparisons", *file)}
        stored = {k: read_table(g) for k, g in groups.items() if isinstance(g, h5py.Group)}
        places = [Place(*row) for row in stored["runs"][PLACE].itertuples(index=False)]
        manifest = _current_manifest(path, places)
        if not places:
            raise InputError(f"{path}: no run has finished yet")
        # The baseline comes first even if its first runs have not finished.
        column = stored["runs"]["arm"].cat.set_categories(
            list(dict.fromkeys(place.arm for place in manifest.places))
        )
        stored["runs"]["arm"] = column.cat.remove_unused_categories()
        runs, is_old = stored["runs"], "swept" not in stored
        if is_old:
            keys, labels = version_1.swept_keys(runs), version_1.MEASURES
            cautions = version_1.cautions(manifest.paired_by_seed)
        else:
            keys = list(stored.pop("swept").column)
            cautions = [
                ": ".join(filter(None, [row.get("setting"), row["text"]]))
                for row in stored.pop("cautions").to_dict("records")
            ]
            measures = stored.pop("measures")[["metric", "label", "percent", "decimals"]]
            labels = {row[0]: row[1:] for row in measures.itertuples(index=False)}
        report = list(stored.pop("report", pd.DataFrame()).itertuples(index=False, name=None))
        tables = {key: _placed(table, runs, keys) for key, table in stored.items()}
        if is_old:
            derived = version_1.derived_tables(tables, keys)
            tables |= {key: _placed(table, runs, keys) for key, table in derived.items()}
    notes = []
    if missing := len(manifest.places) - len(places):
        notes.append(f"{missing} of the study's {len(manifest.places)} runs have not finished.")
        warnings.warn(f"{path.parent}: {notes[0]}", stacklevel=2)
    return Results(path.parent, name, keys, tables, notes + cautions, labels, plugins, report)


def _remedy(folder: Path) -> str:
    return f"`fedtrial report {shlex.quote(str(folder))}` writes it from the finished runs"


def _locate(given: Path) -> Path:
    if given.is_file():
        if given.suffix != ".h5" or given.name == "run.h5":
            raise InputError(f"{given}: give the folder of the study's results")
        return given
    if not given.is_dir():
        raise InputError(f"{given}: no such folder")
    path = given / "results.h5"
    if not path.exists():
        if (given / "study.yaml").exists():
            raise InputError(f"{path}: missing; {_remedy(given)}")
        raise InputError(f"{given}: not a study's results, since it has no results.h5")
    return path


def _current_manifest(path: Path, places: list[Place]) -> Manifest:
    """Compares contents and not times, which copying changes. A lone file is taken as it is."""
    folder = path.parent
    if path.name != "results.h5" or not (folder / "study.yaml").exists():
        return Manifest(places, [])
    manifest = read_manifest(folder / "study.yaml")
    present = set(places)
    if [place for place in manifest.places if place in present] != places:
        raise InputError(f"{path}: out of date, as study.yaml has changed; {_remedy(folder)}")
    if any(_finished(folder, place.run) for place in manifest.places if place not in present):
        raise InputError(f"{path}: out of date, as more runs have finished; {_remedy(folder)}")
    return manifest


def _finished(folder: Path, run: str) -> bool:
    """As `fedtrial report` judges it: a damaged run has not finished."""
    try:
        with opening(folder / "runs" / run / "run.h5", "") as file:
            summary, *_ = [read_table(file[name]) for name in ("summary", "rounds", "clients")]
            return list(summary["run"]) == [run]
    except InputError:
        return False


def _placed(table: pd.DataFrame, runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Rows of a run are repeated for each place in which the run stands."""
    if table is runs:
        return runs
    if "setting" in table:
        on, places = "setting", runs[["setting", *keys]].drop_duplicates("setting")
    elif "run" in table:
        on, places = "run", runs[[*PLACE, *keys]]
    else:
        return table
    places = places.rename(columns={key: f"sweep.{key}" for key in keys if key in table})
    table = table.drop(columns=[name for name in places if name != on and name in table])
    table[on] = table[on].cat.set_categories(places[on].cat.categories)
    # An inner join does not keep the places' order in every version of pandas.
    return places[places[on].isin(table[on].unique())].merge(table, how="left", on=on)
