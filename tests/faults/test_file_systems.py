"""What the file systems of clusters do differently, simulated."""

import errno
import fcntl
import itertools
import subprocess
from pathlib import Path

import pytest
from injection import TINY, files, shim
from program import PROGRAM, Results, fedtrial, run, write_study


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return run(tmp_path_factory.mktemp("expected") / "out", TINY).bits()


def logged(path):
    return [line.split(" ", 1) for line in path.read_text().splitlines()]


def test_a_lock_from_another_gpfs_node_is_respected(tmp_path, expected):
    # Only fcntl locks reach other nodes there. On a local disk, flock does not see them either.
    path, out = write_study(tmp_path / "study.yaml", TINY), tmp_path / "out"
    fedtrial("run", path, "--out", out, "--time-limit", 0, status=75)
    kept = files(out / "runs")
    with next(out.glob("runs/*/.lock")).open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        fedtrial("run", path, "--out", out, "--time-limit", 0, status=75)
        assert "a job is at work" in fedtrial("verify", out, "--repair", status=1).stdout
    assert files(out / "runs") == kept
    fedtrial("run", path, "--out", out)
    assert Results(out).bits() == expected


@pytest.mark.parametrize("cause", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(tmp_path, expected, cause):
    env = shim(match=f"*lock {tmp_path}/*", at=0, errno=cause, log=tmp_path / "log")
    env["HDF5_USE_FILE_LOCKING"] = "TRUE"
    assert run(tmp_path / "out", TINY, env=env).bits() == expected
    assert [call for call, _ in logged(tmp_path / "log")] == ["lock"]  # and none by HDF5


def test_the_program_links_against_hdf5_1_12_0():
    symbols = subprocess.run(["nm", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert "H5Fopen" in symbols and "H5Pset_file_locking" not in symbols


def test_a_folder_that_cannot_be_synced(tmp_path, expected):
    env = shim(match=f"fsync {tmp_path}/*[!t]", at=0, errno=errno.EINVAL, log=tmp_path / "log")
    assert run(tmp_path / "results", TINY, env=env).bits() == expected
    synced = {Path(path) for _, path in logged(tmp_path / "log")}
    assert synced == {tmp_path / "results", *tmp_path.glob("results/runs/*")}


@pytest.mark.parametrize("stale", ["*/run.h5", "*/runs/" + 16 * "?"])
def test_files_that_nfs_remembers_as_missing_are_found(tmp_path, stale):
    # The first shard's runs were made on another node, after this one had looked for them.
    path = write_study(tmp_path / "study.yaml", {**TINY, "seeds": 2})
    out = tmp_path / "out"
    fedtrial("run", path, "--out", out, "--shard", "0/2")
    kept = files(out / "runs")
    done = fedtrial("run", path, "--out", out, "--shard", "1/2", env=shim(stale=stale))
    assert "This shard is done" not in done.stderr and "Incomplete" not in done.stdout
    assert "Incomplete" not in fedtrial("report", out, env=shim(stale=stale)).stdout
    assert "0 of 2 runs" in fedtrial("run", path, "--out", out, env=shim(stale=stale)).stderr
    assert kept.items() <= files(out / "runs").items()


def test_a_file_is_on_the_disk_before_it_replaces_others(tmp_path):
    # What a node's failure would lose is whatever has not been synced.
    study = {**TINY, "checkpoint": {"seconds": 0, "keep": "last"}}
    run(tmp_path / "out", study, env=shim(match=f"* {tmp_path}/out*", log=tmp_path / "log"))
    watched = {"pwrite", "fclose", "fsync", "rename", "unlink"}
    steps = [step for step in logged(tmp_path / "log") if step[0] in watched]
    assert {call for call, _ in steps} == watched
    for before, step in itertools.pairwise(steps):
        if step[0] == "rename":
            assert before[0] == "fsync" and before[1].endswith(".draft")
        if before[0] == "rename":
            assert step == ["fsync", str(Path(before[1]).parent)]
