"""When the Slurm scripts requeue, with stand-ins for Slurm and for launchers that are not here."""

import os
import subprocess

import pytest
from program import PROGRAM, ROOT

# Slurm's warning reaches the script, which passes it on; the launcher then exits as it is told.
LAUNCHER = """\
[ "$1" != --mpi=list ] || exit 0
[ "$WARN" ] || exit "$STATUS"
trap 'exit $STATUS' USR1
kill -USR1 $PPID
while sleep 0.05; do :; done
"""
STAND_INS = {
    "mpirun": LAUNCHER,
    "srun": LAUNCHER,
    "squeue": 'case "$*" in *%o) echo "$SCRIPT" ;; *) echo RUNNING ;; esac',
    "scontrol": 'echo "scontrol $*"',
}


@pytest.mark.parametrize(
    ("launcher", "warned", "status", "requeued"),
    [
        ("mpirun", True, 0, True),  # MPICH, after ranks that stopped at a checkpoint
        ("mpirun", True, 10, True),  # MPICH, after ranks that the signal killed
        ("mpirun", True, 2, False),
        ("mpirun", False, 0, False),
        ("mpirun", False, 10, False),
        ("mpirun", False, 75, True),
        ("srun", True, 0, False),
    ],
)
def test_what_a_launchers_status_means(tmp_path, launcher, warned, status, requeued):
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    script = str(ROOT / "jobs" / "study.sbatch")
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "7", "SCRIPT": script}
    env |= {"FEDTRIAL_PROGRAM": PROGRAM, "FEDTRIAL_LAUNCHER": launcher}
    env |= {"WARN": "yes" * warned, "STATUS": str(status)}
    done = subprocess.run(
        ["bash", script, "a.yaml"], env=env, capture_output=True, text=True, timeout=60, check=False
    )
    assert done.stdout == "scontrol requeue 7\n" * requeued, done.stderr
    assert done.returncode == (75 if requeued else status)
