"""A failure of the system is never taken for damage or absence, and damage is mended."""

import contextlib
import errno
import os
import shutil
import struct

import h5py
import numpy as np
import pytest
from injection import TINY, files, shim
from program import Results, fedtrial, write_study

STUDY = {**TINY, "method": "scaffold"}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A study's file, with its folder after one round and at the end."""
    root = tmp_path_factory.mktemp("stored")
    path = write_study(root / "plan.yaml", STUDY)
    fedtrial("run", path, "--out", root / "stopped", "--time-limit", 0, status=75)
    fedtrial("run", path, "--out", root / "finished")
    return root


def copy(stored, state, tmp_path):
    return shutil.copytree(stored / state, tmp_path / "out")


def assert_reported(done, cause):
    said = done.stdout + done.stderr
    assert os.strerror(cause) in said and "damaged" not in said and "missing" not in said


@pytest.mark.parametrize(
    ("state", "operation", "cause"),
    [
        ("stopped", "open */rounds-*.h5", errno.EMFILE),
        ("stopped", "open */rounds-*.h5", errno.EACCES),
        ("stopped", "pread */rounds-*.h5", errno.EIO),
        ("stopped", "lstat */rounds-*.h5", errno.ESTALE),
        ("stopped", "scandir */runs/?*", errno.ENOMEM),
        ("finished", "stat */run.h5", errno.ESTALE),
        ("finished", "open */run.h5", errno.EMFILE),
        ("finished", "pread */run.h5", errno.EIO),
        ("finished", "stat */out/study.yaml", errno.EIO),
        ("finished", "fread */out/study.yaml", errno.EIO),
    ],
)
def test_a_sound_file_that_cannot_be_read_is_left_alone(stored, tmp_path, state, operation, cause):
    out = copy(stored, state, tmp_path)
    kept = files(out / "runs")
    commands = [("run", stored / "plan.yaml", "--out", out), ("verify", out, "--repair")]
    for words in commands + [("report", out)] * (state == "finished"):
        done = fedtrial(*words, status=1, env=shim(match=operation, at=1, errno=cause))
        assert_reported(done, cause)
        assert files(out / "runs") == kept and not list(out.glob("*.damaged"))


def write_inputs(folder, rows=60):
    """A file of each kind that a study may name, with the keys that name it."""
    with h5py.File(folder / "rows.h5", "w") as file:
        for split in ("train", "test"):
            file[f"{split}/features"] = np.eye(rows, dtype="f")
            file[f"{split}/labels"] = np.arange(rows) % 2
    with h5py.File(folder / "start.h5", "w") as file:
        file["model/0/weight"], file["model/0/bias"] = np.ones((2, 4)), np.ones(2)
    for split in ("train", "t10k"):
        images = struct.pack(">4i", 0x803, rows, 28, 28) + bytes(rows * 28 * 28)
        (folder / f"{split}-images-idx3-ubyte").write_bytes(images)
        labels = struct.pack(">2i", 0x801, rows) + bytes(rows)
        (folder / f"{split}-labels-idx1-ubyte").write_bytes(labels)
    return {
        "rows.h5": {"data": {"name": "file", "path": "rows.h5"}},
        "start.h5": {"model": {"name": "logistic", "weights": "start.h5"}},
        "-ubyte": {"data": {"name": "mnist", "path": "."}},
        "plan.yaml": {},
    }


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("open", "rows.h5"),
        ("pread", "rows.h5"),
        ("pread", "start.h5"),
        ("stat", "-ubyte"),
        ("fread", "plan.yaml"),
    ],
)
def test_an_input_that_cannot_be_read_is_not_called_bad(tmp_path, call, name):
    path = write_study(tmp_path / "plan.yaml", {**TINY, **write_inputs(tmp_path)[name]})
    fedtrial("plan", path)
    env = shim(match=f"{call} *{name}", at=0, errno=errno.EIO)
    assert_reported(fedtrial("plan", path, status=1, env=env), errno.EIO)


CUTS = {
    "empty": lambda text: "",
    "inside the study": lambda text: text[: text.index("samples") + 3],
    "before its runs": lambda text: text[: text.index("resolved:")],
    "in the last name": lambda text: text[:-6],
    "zeros": lambda text: "\0" * len(text),
}


@pytest.mark.parametrize("cut", CUTS)
def test_a_torn_study_yaml_is_found_and_written_again(stored, tmp_path, cut):
    out = copy(stored, "finished", tmp_path)
    manifest, kept = out / "study.yaml", files(out / "runs")
    whole = manifest.read_text()
    manifest.write_text(CUTS[cut](whole))
    assert "study.yaml: is damaged" in fedtrial("verify", out, "--repair", status=1).stdout
    assert "study.yaml: is damaged" in fedtrial("report", out, status=2).stderr
    fedtrial("run", manifest, "--out", out, status=2)
    done = fedtrial("run", stored / "plan.yaml", "--out", out)
    assert done.stderr.count("study.yaml: is damaged") == 1 and "0 of 1 run" in done.stderr
    assert manifest.read_text() == whole and files(out / "runs") == kept
    assert (out / "study.yaml.damaged").read_text() == CUTS[cut](whole)
    fedtrial("verify", out)


def test_a_study_yaml_of_the_users_own_is_not_replaced(stored, tmp_path):
    (tmp_path / "runs" / "tensorboard").mkdir(parents=True)
    own = write_study(tmp_path / "study.yaml", "notes: [")
    done = fedtrial("run", stored / "plan.yaml", "--out", tmp_path, status=2)
    assert "a folder of their own" in done.stderr and own.read_text() == "notes: ["


def test_repair_on_a_read_only_folder(stored, tmp_path):
    out = copy(stored, "finished", tmp_path)
    read_only = shim(match=f"create {out}/*", at=0, errno=errno.EROFS)
    said = fedtrial("verify", out, "--repair", env=read_only).stdout
    assert "5 files read whole, 2 rounds computed again, 0 faults" in said
    os.truncate(next(out.glob("runs/*/rounds-000002-*")), 100)
    kept = files(out)
    done = fedtrial("verify", out, "--repair", status=1, env=read_only)
    assert "Read-only file system, so nothing is repaired" in done.stdout
    assert "set aside" not in done.stderr and files(out) == kept


@pytest.mark.parametrize("closed", [(2,), (1, 2), (0, 1, 2)])
def test_messages_for_a_closed_stream_end_up_in_no_file(stored, tmp_path, closed):
    def close():
        for descriptor in closed:
            with contextlib.suppress(OSError):
                os.close(descriptor)

    out = tmp_path / "out"
    fedtrial("run", stored / "plan.yaml", "--out", out, status=int(1 in closed), preexec_fn=close)
    assert not [path for path, held in files(out).items() if b"[1/1]" in held]
    assert Results(out).bits() == Results(stored / "finished").bits()
