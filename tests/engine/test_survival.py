"""Signals, kills, damage, full disks and rivals never cost more than the open segment."""

import contextlib
import fcntl
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest
from program import SMALL, Results, command, environment, fedtrial, run, table, write_study

# The long version is FEDTRIAL_KILLS=100.
KILLS = int(os.environ.get("FEDTRIAL_KILLS", "8"))


def study(rounds, keep="models", seconds=0):
    return {
        **SMALL,
        "method": "scaffold",
        "train": {**SMALL["train"], "rounds": rounds},
        "checkpoint": {"keep": keep, "seconds": seconds},
    }


def segments(out):
    return sorted(out.glob("runs/*/rounds-*.h5"))


def reached(out):
    return max((int(path.stem.split("-")[2]) for path in segments(out)), default=0)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.001)


def family(pid):
    """A process and its children: mpirun and its ranks."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for each in lists for child in each.read_text().split())]


@contextlib.contextmanager
def started(path, out, ranks=1, **more):
    process = subprocess.Popen(
        command("run", path, "--out", out, "--ranks-per-run", ranks, ranks=ranks),
        env=environment(**more),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            for pid in family(process.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        process.communicate()


@pytest.mark.parametrize("keep", ["models", "last"])
def test_kills_at_random_instants(tmp_path, keep):
    chance, out = random.Random(0), tmp_path / "out"
    rounds = 60 * KILLS
    path = write_study(tmp_path / "study.yaml", study(rounds, keep))
    # A killed Open MPI leaves its shared memory and session files behind.
    litter = {"TMPDIR": str(tmp_path), "OMPI_MCA_btl_vader_backing_directory": str(tmp_path)}
    progress = [0]
    for _ in range(KILLS):
        with started(path, out, chance.choice([1, 2, 3]), **litter) as process:
            wait_for(lambda: reached(out) > progress[-1], process)
            time.sleep(chance.uniform(0, 0.01))
        assert reached(out) > progress[-1]
        progress.append(reached(out))
    assert progress[-1] < rounds

    done = fedtrial("run", path, "--out", out)
    assert "warning" not in done.stderr
    results = Results(out)
    assert results.bits() == run(tmp_path / "whole", study(rounds, seconds=1000)).bits()
    assert results.row().resumed_from == progress[-1]
    assert len(table(results.run_folder() / "run.h5", "provenance")) == KILLS + 1
    assert not list(out.glob("runs/*/*.draft"))
    assert keep != "last" or len(segments(out)) == 1


@pytest.mark.parametrize(
    ("number", "ranks"),
    [
        (signal.SIGUSR1, 1),
        (signal.SIGTERM, 1),
        (signal.SIGINT, 1),
        (signal.SIGHUP, 1),
        (signal.SIGPIPE, 1),
        (signal.SIGUSR1, 2),
    ],
)
def test_a_signal_ends_with_a_checkpoint(tmp_path, number, ranks):
    path, out = write_study(tmp_path / "study.yaml", study(999999, seconds=1000)), tmp_path / "out"
    with started(path, out, ranks) as process:
        wait_for(lambda: list(out.glob("runs/*/*.draft")), process)
        process.send_signal(number)
        assert process.wait(60) == 75
        assert process.stderr.read().count("stopped at a checkpoint") == 1
    assert len(segments(out)) == 1
    assert "in progress" in fedtrial("report", out).stdout


def test_under_nohup_a_hangup_is_ignored(tmp_path):
    path, out = write_study(tmp_path / "study.yaml", study(999999)), tmp_path / "out"
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with started(path, out) as process:
        signal.signal(signal.SIGHUP, usual)
        wait_for(lambda: reached(out) > 0, process)
        process.send_signal(signal.SIGHUP)
        before = reached(out)
        wait_for(lambda: reached(out) > before + 3, process)


@pytest.mark.parametrize(("stream", "status"), [("stderr", 75), ("stdout", 1)])
def test_a_closed_pipe_stops_the_job_and_loses_nothing(finished, tmp_path, stream, status):
    # Standard output gets only the report, which is printed once everything is stored.
    path, out = tmp_path / "out.yaml", tmp_path / "piped"
    fedtrial("run", path, "--out", out, "--time-limit", 0, status=75)
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, stream: writer}
    words = command("run", path, "--out", out)
    done = subprocess.run(words, env=environment(), check=False, timeout=60, **streams)
    os.close(writer)
    assert done.returncode == status
    if stream == "stderr":
        fedtrial("run", path, "--out", out)
    else:
        assert done.stderr.count(b"Broken pipe") == 1
    assert Results(out).bits() == finished.bits()


def flip(path):
    with h5py.File(path) as file:
        values = file["models/values" if "models" in file else "model/final/0/weight"]
        offset = values.id.get_chunk_info(0).byte_offset + 5
    contents = bytearray(path.read_bytes())
    contents[offset] ^= 0x10
    path.write_bytes(contents)


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def misplace(path):
    shutil.copy(path.with_name("rounds-000001-000001.h5"), path)


@pytest.fixture
def finished(tmp_path):
    return run(tmp_path / "out", study(6))


@pytest.mark.parametrize("damage", [flip, truncate, misplace])
def test_a_damaged_segment_is_named_set_aside_and_recomputed(finished, damage):
    victim = segments(finished.folder)[3]
    damage(victim)
    (victim.parent / "run.h5").unlink()
    done = fedtrial("run", finished.folder / "study.yaml", "--ranks-per-run", 2, ranks=2)
    assert done.stderr.count(victim.name) == 1
    assert victim.with_suffix(".h5.damaged").exists()
    again = Results(finished.folder)
    assert again.row().resumed_from == 3
    assert again.bits() == finished.bits()
    fedtrial("verify", finished.folder)


@pytest.mark.parametrize("damage", [flip, truncate])
def test_a_damaged_result_is_written_again(finished, damage):
    damage(finished.run_folder() / "run.h5")
    assert "run.h5" in fedtrial("run", finished.folder / "study.yaml").stderr
    assert Results(finished.folder).bits() == finished.bits()


@pytest.mark.parametrize("damage", [flip, Path.unlink])
def test_verify_finds_damage_and_repair_mends_it(finished, damage):
    damage(segments(finished.folder)[2])
    files = sorted(finished.folder.rglob("*"))
    done = fedtrial("verify", finished.folder, status=1)
    assert "rounds-000003-000003.h5" in done.stdout or "rounds 3 to 3" in done.stdout
    assert sorted(finished.folder.rglob("*")) == files
    fedtrial("verify", finished.folder, "--repair", status=1)
    fedtrial("run", finished.folder / "study.yaml")
    fedtrial("verify", finished.folder)
    assert Results(finished.folder).bits() == finished.bits()


@pytest.mark.parametrize(("gone", "rounds"), [(slice(2), "1 to 2"), (slice(4, 6), "5 to 6")])
def test_verify_finds_segments_missing_at_either_end(finished, gone, rounds):
    for path in segments(finished.folder)[gone]:
        path.unlink()
    assert f"rounds {rounds}" in fedtrial("verify", finished.folder, "--repair", status=1).stdout
    assert (finished.run_folder() / "run.h5.before-repair").exists()


def test_a_run_copied_over_another_is_not_taken_for_it(tmp_path):
    results = run(tmp_path / "out", {**study(2), "seeds": 2})
    shutil.copytree(results.run_folder(seed=0), results.run_folder(seed=1), dirs_exist_ok=True)
    fedtrial("verify", results.folder, status=1)
    assert "another run's result" in " ".join(fedtrial("report", results.folder).stdout.split())
    fedtrial("run", results.folder / "study.yaml")
    assert Results(results.folder).bits() == results.bits()


def test_verify_finds_a_wrong_state_under_a_sound_checksum(finished):
    with h5py.File(segments(finished.folder)[2], "r+") as file:
        file["snapshots/server"][0, 0] += 1
    done = fedtrial("verify", finished.folder, "--rounds", 6, status=1)
    assert "round 4, computed again, does not match" in done.stdout


def test_a_write_that_fails_keeps_what_was_committed(finished, tmp_path):
    path, out = tmp_path / "out.yaml", tmp_path / "second"
    fedtrial("run", path, "--out", out, "--time-limit", 0, status=75)
    committed = segments(out)[0].read_bytes()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    done = fedtrial("run", path, "--out", out, status=1, preexec_fn=limit_files)
    assert done.stderr.count("File too large") == 1
    assert [each.read_bytes() for each in segments(out)] == [committed]
    assert not list(out.rglob("*.draft"))
    fedtrial("run", path, "--out", out)
    assert Results(out).bits() == finished.bits()


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_disk_that_fills_stops_the_run_cleanly(tmp_path, small_disk):
    # The disk fills while the job waits for its run, after it has checked the room.
    path, out = write_study(tmp_path / "study.yaml", study(30)), small_disk / "out"
    fedtrial("run", path, "--out", out, "--time-limit", 0, status=75)
    lock = next(out.glob("runs/*/.lock"))
    with lock.open("r+") as holder, contextlib.ExitStack() as stack:
        fcntl.lockf(holder, fcntl.LOCK_EX)
        process = stack.enter_context(started(path, out, ranks=2))
        while "Waiting for run" not in process.stderr.readline():
            assert process.poll() is None
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - 100_000))
        holder.close()
        assert process.wait(60) == 1
        assert process.stderr.read().count("No space left on device") == 1
    assert 1 < reached(out) < 30
    fedtrial("verify", out)
    assert "of disk" in fedtrial("run", path, "--out", out, status=2).stderr
    (small_disk / "ballast").unlink()
    fedtrial("run", path, "--out", out)
    assert Results(out).bits() == run(tmp_path / "whole", study(30)).bits()


def test_a_folder_that_cannot_be_written(tmp_path):
    path = write_study(tmp_path / "study.yaml", study(2))
    done = fedtrial("run", path, "--out", path / "out", ranks=2, status=1)
    assert done.stderr.count("cannot make the folder") == 1


@pytest.mark.parametrize("keep", ["models", "last"])
def test_two_jobs_on_one_folder(tmp_path, keep):
    rivals = {**study(40, keep), "seeds": 5}
    path, out = write_study(tmp_path / "study.yaml", rivals), tmp_path / "out"
    with started(path, out) as first, started(path, out) as second:
        assert (first.wait(120), second.wait(120)) == (0, 0)
        assert (first.stderr.read() + second.stderr.read()).count("accuracy") == 5
    assert Results(out).bits() == run(tmp_path / "alone", rivals).bits()
    fedtrial("verify", out)
