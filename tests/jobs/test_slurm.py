"""The scripts of jobs/, submitted to a real Slurm from a checkout whose path has spaces."""

import contextlib
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import program
import pytest

# A run takes about a second, which leaves time to catch it between its first and last round.
STUDY = program.SMALL | {
    "seeds": 2,
    "data": program.SMALL["data"] | {"features": 64},
    "model": {"layers": [{"dense": 64}]},
    "method": "scaffold",
    "train": {"rounds": 100, "cohort": 4, "epochs": 20, "batch": 16, "lr": 0.01},
    "evaluate": {"every": 50},
    "checkpoint": {"seconds": 0},
}
BRIEF = ("--set", "train.rounds=1")

# Stands in build/: it notes each rank's process, and can hold it back as a slow start would.
WRAPPER = """\
#!/bin/sh
touch "ranks/${{SLURM_ARRAY_TASK_ID:-0}}-$$"
while [ -e hold ]; do sleep 0.05; done
exec {} "$@"
"""


class User:
    def __init__(self, slurm, home):
        self.slurm, self.cwd, self.checkout = slurm, home / "my work", home / "a checkout"
        self.out = self.cwd / "results" / "my study"
        self.id = None
        (self.cwd / "ranks").mkdir(parents=True)
        program.write_study(self.cwd / "my study.yaml", STUDY)
        shutil.copytree(program.ROOT / "jobs", self.checkout / "jobs")
        wrapper = self.checkout / "build" / "fedtrial"
        wrapper.parent.mkdir()
        wrapper.write_text(WRAPPER.format(shlex.quote(str(Path(program.PROGRAM).resolve()))))
        wrapper.chmod(0o755)

    def submit(self, options, script, *flags, **env):
        script = f"../a checkout/jobs/{script}.sbatch"
        words = ("sbatch", "--parsable", *options.split(), script, "my study.yaml", *flags)
        self.id = self.slurm(*words, cwd=self.cwd, env=env)

    def job(self, task=None):
        return self.id if task is None else f"{self.id}_{task}"

    def log(self, task=None):
        return (self.cwd / f"slurm-{self.job(task)}.out").read_text()

    def show(self, field, task=None):
        return re.search(
            rf"\b{field}=(\S+)", self.slurm("scontrol", "show", "job", self.job(task))
        )[1]

    def ranks(self, task=None):
        return [int(path.name.split("-")[1]) for path in self.cwd.glob(f"ranks/{task or 0}-*")]

    def is_in_mid_run(self):
        segments = self.out.glob("runs/*/rounds-*.h5")
        return any(not (path.parent / "run.h5").exists() for path in segments)

    @contextlib.contextmanager
    def paused_in_mid_run(self, task=None):
        """Holds the ranks still until a signal has reached each, however long Slurm takes."""
        self.slurm.until(lambda: self.ranks(task) and self.is_in_mid_run())
        ranks = self.ranks(task)
        try:
            for pid in ranks:
                os.kill(pid, signal.SIGSTOP)
            yield
            self.slurm.until(lambda: all(map(has_warning_pending, ranks)))
        finally:
            for pid in ranks:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)

    def finish(self):
        """Waits for the job's end, and spares it the two minutes that Slurm delays a requeue."""
        hastened = set()

        def has_ended():
            jobs = self.slurm("squeue", "--noheader", "--array", "--format=%i %r").splitlines()
            for job, reason in (line.split(maxsplit=1) for line in jobs):
                if reason == "BeginTime" and job not in hastened:
                    # Not at once: a node refuses a job in the second in which it ended it.
                    settings = (f"JobId={job}", "StartTime=now+2", "TimeLimit=60")
                    self.slurm("scontrol", "update", *settings)
                    hastened.add(job)
            return not jobs

        self.slurm.until(has_ended)

    def outcome(self, task=None):
        return self.show("JobState", task), int(self.show("Restarts", task))


def has_warning_pending(pid):
    mask = re.search(r"ShdPnd:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(mask, 16) >> (signal.SIGUSR1 - 1) & 1


@pytest.fixture
def user(slurm, tmp_path):
    yield User(slurm, tmp_path)
    for log in tmp_path.glob("*/slurm-*.out"):
        print(log.name, log.read_text(), sep="\n")


@pytest.fixture(scope="module")
def uninterrupted(cluster, tmp_path_factory):
    return program.run(tmp_path_factory.mktemp("plain") / "out", STUDY)


def assert_resumed_exactly(user, uninterrupted, task=None):
    assert user.outcome(task) == ("COMPLETED", 1)
    results = program.Results(user.out)
    assert list(results.runs.status) == ["done", "done"]
    assert list(results.runs.model_digest) == list(uninterrupted.runs.model_digest)
    assert results.bits() == uninterrupted.bits()
    assert results.runs.resumed_from.max() > 0
    report = program.fedtrial("report", user.out).stdout.splitlines()
    before, after = user.log(task).split("Requeueing")
    assert "stopped at a checkpoint" in before
    assert next(line for line in report if line.startswith("scaffold")) in after


def test_the_time_limit_requeues_a_job_under_srun(user, uninterrupted):
    user.submit("--nodes=2 --ntasks=2 --time=60", "study")
    with user.paused_in_mid_run():
        # The end is now near enough for Slurm's own warning, at its next half-minute check.
        user.slurm("scontrol", "update", f"JobId={user.id}", "TimeLimit=2")
    user.finish()
    assert_resumed_exactly(user, uninterrupted)
    assert "under srun" in user.log()
    assert "on 2 ranks" in user.log()


def test_a_signal_requeues_a_job_under_mpirun(user, uninterrupted):
    user.submit("--nodes=2 --ntasks=2", "study", FEDTRIAL_LAUNCHER="mpirun")
    with user.paused_in_mid_run():
        user.slurm("scancel", "--batch", "--signal=USR1", user.id)
    user.finish()
    assert_resumed_exactly(user, uninterrupted)
    assert "under mpirun" in user.log()
    assert "on 2 ranks" in user.log()


def test_one_shard_requeues_alone_and_the_last_reports(user, uninterrupted):
    # The last task is the one that shares the array's id.
    user.submit("--array=1-2%1", "array")
    with user.paused_in_mid_run(task=2):
        assert not (user.out / "results.h5").exists()
        user.slurm("scancel", "--signal=USR1", user.job(2))
    user.finish()
    assert_resumed_exactly(user, uninterrupted, task=2)
    assert user.outcome(1) == ("COMPLETED", 0)


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_signal_during_start_up_requeues(user, launcher):
    (user.cwd / "hold").touch()
    user.submit("--ntasks=2", "study", *BRIEF, FEDTRIAL_LAUNCHER=launcher)
    user.slurm.until(lambda: len(user.ranks()) == 2)
    user.slurm("scancel", "--batch", "--signal=USR1", user.id)
    user.slurm.until(lambda: user.show("Restarts") == "1")
    (user.cwd / "hold").unlink()
    user.finish()
    assert user.outcome() == ("COMPLETED", 1)
    assert len(program.Results(user.out).runs) == 2


@pytest.mark.parametrize("mpi", ["none", "pmix"])
def test_commands_typed_into_a_step_with_a_terminal(user, mpi):
    run = shlex.join([program.PROGRAM, "run", "my study.yaml", *BRIEF])
    launchers = ["", "mpirun -n 2 --bind-to none", "srun --mpi=pmix -n 2"]
    typed = "".join(
        f"{launcher} {run} --out {i} 2>{i}.log; " for i, launcher in enumerate(launchers)
    )
    # Only the first task has the terminal. The other stays, since the step would end without it.
    shell = f'if [ "$SLURM_PROCID" = 0 ]; then {typed} touch over; fi; '
    shell += "until [ -e over ]; do sleep 0.1; done"
    step = shlex.join(["srun", "--pty", f"--mpi={mpi}", "--ntasks=2", "sh", "-c", shell])
    terminal = ("script", "--quiet", "--return", "--command", step, "/dev/null")
    user.slurm(*terminal, cwd=user.cwd, env={"SLURM_OVERLAP": "1"})
    for i, ranks in enumerate(["1 rank,", "2 ranks", "2 ranks"]):
        log = (user.cwd / f"{i}.log").read_text()
        assert f"on {ranks}" in log and "warning" not in log
        assert len(program.Results(user.cwd / str(i)).runs) == 2


def test_a_cancelled_job_stays_cancelled(user):
    user.submit("--ntasks=2", "study", "--set", "train.rounds=10000")
    user.slurm.until(user.is_in_mid_run)
    user.slurm("scancel", user.id)
    user.finish()
    assert user.outcome() == ("CANCELLED", 0)


def test_a_failed_job_is_not_requeued(user):
    user.submit("--ntasks=2", "study", "--set", "train.lr=fast")
    user.finish()
    assert user.outcome() == ("FAILED", 0)
    assert user.show("ExitCode") == "2:0"
    assert "train.lr" in user.log()


def test_a_resubmitted_part_of_an_array_keeps_the_shard_count(user):
    flags = (*BRIEF, "--set", "seeds=3", "--out", "else where")
    user.submit("--array=0-2", "array", *flags)
    user.finish()
    whole = program.Results(user.cwd / "else where")
    assert len(whole.runs) == 3

    shutil.rmtree(whole.folder / "runs")
    user.submit("--array=0-1", "array", *flags)
    user.finish()
    assert "Shard 1 of 3" in user.log(1)
    assert len(list(whole.folder.glob("runs/*/run.h5"))) == 2

    user.submit("--array=4", "array", *flags)
    user.finish()
    assert user.outcome(4) == ("FAILED", 0)
    assert "past the 3 shards" in user.log(4)


def test_an_array_with_gaps_needs_the_shard_count(user):
    user.submit("--array=0,2", "array", *BRIEF)
    user.finish()
    assert user.outcome(0) == user.outcome(2) == ("FAILED", 0)
    assert "FEDTRIAL_SHARDS" in user.log(0)
    assert not user.out.exists()

    user.submit("--array=2", "array", *BRIEF, FEDTRIAL_SHARDS="2")
    user.finish()
    assert len(list(user.out.glob("runs/*/run.h5"))) == 1
