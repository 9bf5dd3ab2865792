"""Runs whose files, as the first release wrote them, do not say all that they ran.

That release wrote released-project/ in another place, so every path in it leads nowhere. `plain`
starts from start.h5, `attacked` adds an attack, and `branch` replays that from round 1 with
attack=none, which its options leave out. `stopped` has one segment, with neither its initial model
nor its partition's digest. This program rounds otherwise, so models are compared to rounding.
"""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import Results, fedtrial


@pytest.fixture
def project(tmp_path):
    return Path(shutil.copytree(Path(__file__).parent / "released-project", tmp_path / "project"))


def only_run(folder):
    (run,) = (folder / "runs").iterdir()
    return run


def replay(folder, start, *sets, status=0):
    out = folder.parent / f"{folder.name}-again"
    flags = [f"--set={each}" for each in sets]
    done = fedtrial(
        "replay", only_run(folder), "--from", start, "--out", out, *flags, status=status
    )
    return done.stderr if status else Results(out)


def overwrite_weights(project):
    with h5py.File(project / "start.h5", "r+") as file:
        file["model/0/weight"][...] = 0


def assert_close(first, second):
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_a_branch_does_not_get_its_parents_attack_back(project):
    branch = Results(project / "branch")
    assert np.abs(branch.model() - Results(project / "attacked").model()).max() > 0.01
    assert_close(replay(project / "branch", 1).model(), branch.model())
    assert ", 0 faults" in fedtrial("verify", branch.folder).stdout
    assert "0 of 1 run to do" in fedtrial("run", branch.folder / "study.yaml").stderr


def test_a_finished_run_needs_no_file_of_weights(project):
    overwrite_weights(project)
    assert_close(replay(project / "plain", 0).model(), Results(project / "plain").model())


def test_it_can_be_unlearned(project):
    sets = ["forget.client=1", "unlearn=federaser"]
    fresh = project / "fresh"
    flags = [f"--set={each}" for each in sets]
    fedtrial("run", project / "plain" / "study.yaml", "--out", fresh, *flags)
    overwrite_weights(project)
    unlearned = replay(project / "plain", 3, *sets)
    assert_close(unlearned.model(), Results(fresh).model())
    retrainings = {path.name for path in unlearned.folder.glob("runs/*")} - {unlearned.row().run}
    assert len(retrainings) == 2 and retrainings < {path.name for path in fresh.glob("runs/*")}


def test_a_stopped_run_resumes_and_replays_with_its_weights(project):
    again = replay(project / "stopped", 0)
    fedtrial("run", project / "stopped" / "study.yaml")
    resumed = Results(project / "stopped")
    assert resumed.row().resumed_from == 1
    assert_close(again.model(), resumed.model())


def test_a_stopped_run_does_not_go_on_with_other_weights(project):
    stopped = only_run(project / "stopped")
    overwrite_weights(project)
    assert "restore that file" in replay(project / "stopped", 0, status=2)
    said = fedtrial("run", project / "stopped" / "study.yaml").stderr
    assert f"{stopped.name} is left unfinished" in said
    anew = Results(project / "stopped").row()
    assert anew.run != stopped.name and anew.resumed_from == 0
