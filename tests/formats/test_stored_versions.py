"""Folders that earlier versions wrote still open, resume and report.

Each folder under version-N/ is a study that was stopped with one run finished and another in its
middle. They are never written again; a new format gets a new folder, from `store.py`.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from program import ROOT, Results, environment, fedtrial

HERE = Path(__file__).parent
STUDIES = sorted(path.parent for path in HERE.glob("version-*/*/study.yaml"))


@pytest.fixture(params=STUDIES, ids=lambda path: f"{path.parent.name}/{path.name}")
def stored(request):
    return request.param


@pytest.fixture
def copy(stored, tmp_path):
    return Path(shutil.copytree(stored, tmp_path / "copy"))


def test_every_format_version_is_kept(tmp_path):
    (tmp_path / "new.yaml").write_text("data: synthetic\nmodel: logistic\ntrain: {rounds: 1}")
    fedtrial("run", tmp_path / "new.yaml", "--out", tmp_path / "new")
    with h5py.File(tmp_path / "new" / "results.h5") as file:
        newest = int(file.attrs["format_version"])
    assert {path.parent.name for path in STUDIES} == {f"version-{n + 1}" for n in range(newest)}


def test_it_reports_what_it_held(stored, copy):
    (copy / "results.h5").unlink()
    assert "in progress" in fedtrial("report", copy).stdout
    then, now = Results(stored), Results(copy)
    assert len(then.runs) > 0
    for name in ("runs", "rounds", "clients", "comparisons"):
        table = getattr(then, name)
        pd.testing.assert_frame_equal(getattr(now, name)[table.columns], table)
    assert ", 0 faults" in fedtrial("verify", copy).stdout


def test_python_draws_it(copy):
    command = [sys.executable, "-m", "fedtrial", "report", copy]
    subprocess.run(command, env=environment(PYTHONPATH=str(ROOT / "analysis")), check=True)
    assert Results(copy).runs.arm[0] in (copy / "report.html").read_text()


# Another build or CPU may round otherwise, so these two compare to rounding.
def test_it_resumes(stored, copy, tmp_path):
    fedtrial("run", copy / "study.yaml")
    for path in stored.glob("runs/*/*.h5"):
        assert (copy / path.relative_to(stored)).read_bytes() == path.read_bytes()
    assert {path.name for path in copy.glob("runs/*")} == {
        path.name for path in stored.glob("runs/*")
    }
    fedtrial("run", copy / "study.yaml", "--out", tmp_path / "fresh")
    resumed, fresh = Results(copy), Results(tmp_path / "fresh")
    assert set(resumed.runs.run) > set(Results(stored).runs.run)
    assert (resumed.runs.resumed_from > 0).all()
    for row in resumed.runs.itertuples():
        ours, theirs = (each.model(row.arm, row.seed) for each in (resumed, fresh))
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    columns = list(Results(stored).clients)  # finished runs get no later metric
    pd.testing.assert_frame_equal(
        resumed.clients[columns], fresh.clients[columns], rtol=1e-3, atol=1e-4
    )


def test_it_replays(copy, tmp_path):
    then = Results(copy)
    row = then.runs.iloc[0]
    before_last = then.rounds[then.rounds.run == row.run]["round"].max() - 1
    fedtrial("replay", copy / "runs" / row.run, "--from", before_last, "--out", tmp_path / "again")
    np.testing.assert_allclose(
        Results(tmp_path / "again").model(), then.model(row.arm, row.seed), atol=1e-5
    )
