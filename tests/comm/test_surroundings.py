"""The program inside Slurm's steps and containers, made of variables and private mounts."""

import subprocess

import program
import pytest
from program import SMALL, Results, fedtrial, write_study

# About 24 MB of data.
LARGE = SMALL | {
    "data": {"name": "synthetic", "samples": 6000, "features": 1000},
    "train": {"rounds": 1, "steps": 1},
}

# With this, MPI_Init fails.
NO_MPI = {"OMPI_MCA_pml": "absent"}


def step(tasks, **more):
    """What Slurm sets for a step without PMIx."""
    names = {"JOB_ID": 7, "JOBID": 7, "STEP_ID": 0, "STEPID": 0, "NODELIST": "a", "PROCID": 0}
    names |= {"NTASKS": tasks, "STEP_NUM_TASKS": tasks, **more}
    return {f"SLURM_{name}": str(value) for name, value in names.items()}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return program.run(tmp_path_factory.mktemp("alone") / "out", LARGE, env=NO_MPI).bits()


@pytest.fixture
def contained(tmp_path):
    """Runs a study after a shell command, whose mounts nobody else sees."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    probe = [*unshare, "mount", "-t", "tmpfs", "none", "/dev/shm"]
    if subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("this user may not make a mount namespace")

    def run(setup, study, ranks):
        path = write_study(tmp_path / "study.yaml", study)
        words = program.command("run", path, "--out", tmp_path / "out", ranks=ranks)
        return subprocess.run(
            [*unshare, "sh", "-ec", f'{setup}; exec "$@"', "-", *words],
            env=program.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run


@pytest.mark.parametrize(
    ("variables", "warnings"),
    [(step(1), 0), (step(1, PTY_PORT=1), 0), (step(4), 1), (step(4, PROCID=1), 0)],
)
def test_a_step_without_pmix_starts_no_mpi(tmp_path, variables, warnings):
    path = write_study(tmp_path / "study.yaml", SMALL)
    said = fedtrial("run", path, "--out", tmp_path / "out", env=variables | NO_MPI).stderr
    assert "on 1 rank" in said
    assert said.count("srun --mpi=pmix") == warnings


def test_ranks_share_data_without_windows_and_beyond_dev_shm(tmp_path, contained, alone):
    setup = "mount -t tmpfs -o size=16m none /dev/shm; export OMPI_MCA_osc=ucx"
    done = contained(setup, LARGE, ranks=2)
    assert done.returncode == 0, done.stderr
    assert "on 2 ranks" in done.stderr
    assert Results(tmp_path / "out").bits() == alone


def test_the_limit_of_the_cgroup_is_the_memory(tmp_path, contained):
    setup = "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir memory; "
    setup += f"echo {64 << 20} | tee memory.max >memory/memory.limit_in_bytes; cd /"
    done = contained(setup, LARGE, ranks=2)
    assert done.returncode == 2
    (message,) = (line for line in done.stderr.splitlines() if line.startswith("fedtrial:"))
    assert "may use 64.0 MiB" in message and "--mem" in message
    assert not (tmp_path / "out").exists()
