"""Drives the built program as a user does, and reads what it stores."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import yaml

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("FEDTRIAL_PROGRAM", str(ROOT / "build" / "fedtrial"))

# Open MPI 4 and 5 must be allowed root and more ranks than cores. Naming the transports keeps the
# tests off the network, and spares each start the search for others.
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,openib,ofi,uct",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}

# Small enough to train in milliseconds, with unequal clients and a partial cohort.
SMALL = {
    "data": {"name": "synthetic", "samples": 600, "features": 12, "classes": 4, "separation": 2},
    "partition": {"name": "dirichlet", "clients": 6, "alpha": 0.5},
    "model": {"layers": [{"dense": 9}]},
    "train": {"rounds": 4, "cohort": 4, "batch": 16, "lr": 0.05},
}


def command(*arguments, ranks=1):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, PROGRAM, *map(str, arguments)]


def environment(**more):
    return {**os.environ, **ENVIRONMENT, **more}


def fedtrial(*arguments, ranks=1, status=0, env=None, **options):
    """Runs a command, and asserts its exit status unless that is None."""
    done = subprocess.run(
        command(*arguments, ranks=ranks),
        env=environment(**(env or {})),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
        **options,
    )
    assert status is None or done.returncode == status, done.stderr
    return done


def write_study(path, study):
    path.write_text(study if isinstance(study, str) else yaml.safe_dump(study, sort_keys=False))
    return path


def table(path, name):
    with h5py.File(path) as file:
        columns = {
            key: column.asstr()[:] if column.dtype.kind == "S" else column[:]
            for key, column in file[name].items()
        }
    return pd.DataFrame(columns)


class Results:
    """A study's folder."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.runs, self.rounds, self.clients, self.comparisons = (
            table(self.folder / "results.h5", name)
            for name in ("runs", "rounds", "clients", "comparisons")
        )

    def row(self, arm=None, seed=None):
        rows = self.runs
        rows = rows if arm is None else rows[rows.arm == arm]
        rows = rows if seed is None else rows[rows.seed == seed]
        assert len(rows) == 1, self.runs
        return rows.iloc[0]

    def run_folder(self, arm=None, seed=None):
        return self.folder / "runs" / self.row(arm, seed).run

    def model(self, arm=None, seed=None, when="final"):
        """The layers' weights and biases as one vector, in the order of the checkpoints."""
        with h5py.File(self.run_folder(arm, seed) / "run.h5") as file:
            layers = [file["model"][when][k] for k in sorted(file["model"][when], key=int)]
            return np.concatenate(
                [layer[n][:].ravel() for layer in layers for n in ("weight", "bias") if n in layer]
            )

    def bits(self):
        """Everything that must not depend on ranks, stops or the clock."""
        varying = [c for c in self.runs if c.endswith("seconds") and c != "simulated_seconds"]
        varying.append("resumed_from")
        tables = (self.runs.drop(columns=varying), self.rounds, self.clients, self.comparisons)
        return [each.to_csv(float_format=float.hex) for each in tables]


def run(folder, study, *flags, ranks=1, env=None):
    """Runs a study to its end in `folder`, and returns its results."""
    path = write_study(folder.parent / f"{folder.name}.yaml", study)
    fedtrial("run", path, "--out", folder, *flags, ranks=ranks, env=env)
    return Results(folder)


def components(kind):
    """The names that the program lists, so that a new component is covered unasked."""
    lines = fedtrial("list", kind).stdout.splitlines()
    return [line.split(":")[0].strip() for line in lines if line[:2] == "  " and line[2] != " "]


def benchmark_script(name, *words):
    variables = environment(PYTHONPATH=str(ROOT / "analysis"), FEDTRIAL_PROGRAM=str(PROGRAM))
    command = [sys.executable, ROOT / "benchmarks" / name, *words]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


def unpack_released_plugins(folder):
    # Debian 12's Python has no filters for tarfile, and later ones warn without a filter.
    archive = ROOT / "tests/formats/plugins-0.1.0.tar.gz"
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
