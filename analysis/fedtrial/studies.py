"""The program's commands as functions."""

import io
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from fedtrial.errors import InputError
from fedtrial.handover import Handover, Plugin, Study
from fedtrial.results.loading import load
from fedtrial.results.study import Results

Folder = str | os.PathLike[str]


class Text(str):
    """Shows itself in a notebook as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


def _launch_flags(processes: int | None, time_limit: float | None) -> list[str]:
    limit = [] if time_limit is None else [f"--time-limit={time_limit}s"]
    return [f"--processes={'all' if processes is None else processes}", *limit]


def _folder_for(study: Study, out: Folder | None) -> Path:
    if out is not None:
        return Path(out)
    if isinstance(study, Mapping):
        raise InputError("a study that is a dict needs out=, the folder for its results")
    path = Path(study)
    return (
        path.parent
        if path.name == "study.yaml" and path.with_name("runs").is_dir()
        else Path("results", path.stem)
    )


def run(
    study: Study,
    out: Folder | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] = (),
    processes: int | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Results:
    """Runs or resumes a study on this machine's cores, and returns its results.

    study: a study file, or a dict with the same keys. A dict may hold your own methods, as classes
        or instances, and its relative paths start from the working directory.
    out: the folder for the results; for a file, by default results/NAME.
    set: changes to the study, as in {"train.lr": 0.1}.
    plugins: classes, or .py and .so files, that the study names by their names.
    processes: by default, one for each core.
    time_limit: seconds after which it stops at a checkpoint, and raises StoppedError.

    Raises ValueError for a bad study, and RuntimeError for a failure. An interrupt stops at a
    checkpoint.
    """
    handover, folder = Handover(plugins), _folder_for(study, out)
    flags = [f"--out={folder}", *handover.sets(set), *_launch_flags(processes, time_limit)]
    handover.call("run", study, *flags, progress=progress)
    return load(folder, plugins=handover.plugins)


def plan(
    study: Study,
    out: Folder | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] = (),
) -> str:
    """Checks a study, and returns the estimate of its time, memory and disk."""
    if out is None and isinstance(study, Mapping):  # it has no folder, so no run of it is done
        with tempfile.TemporaryDirectory() as empty:
            return Text(plan(study, empty, set=set, plugins=plugins).replace(f" in {empty}", ""))
    handover = Handover(plugins)
    flags = [*handover.sets(set), *([] if out is None else [f"--out={out}"])]
    return Text(handover.call("plan", study, *flags))


def replay(
    run: Folder,
    round: int,
    out: Folder,
    *,
    set: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] = (),
    processes: int | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> Results:
    """Branches a stored run or a whole study, given by its folder. The rest is as in `run`."""
    handover = Handover(plugins)
    flags = [
        f"--from={round}",
        f"--out={out}",
        *handover.sets(set),
        *_launch_flags(processes, time_limit),
    ]
    handover.call("replay", run, *flags, progress=progress)
    return load(out, plugins=handover.plugins)


def solve(
    study: Study, *, set: Mapping[str, Any] | None = None, processes: int | None = None
) -> pd.DataFrame:
    """Solves a study's game, and returns the table that `fedtrial solve --format csv` prints."""
    handover = Handover()
    flags = ["--format=csv", *handover.sets(set), *_launch_flags(processes, None)]
    return pd.read_csv(io.BytesIO(handover.call("solve", study, *flags).encode()), engine="pyarrow")
