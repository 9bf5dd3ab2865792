"""The disk that `plan` predicts, against what the run then writes."""

import re

import pytest
from program import fedtrial, write_study


def study(clients, rounds, cohort=3, scheme="iid", hidden=0, **more):
    return {
        "data": {"name": "synthetic", "samples": max(8 * clients, 1000), "features": 4},
        "partition": {"name": scheme, "clients": clients, "min_samples": 1},
        "model": {"layers": [{"dense": hidden}]} if hidden else "logistic",
        "train": {"rounds": rounds, "steps": 1, "batch": 4, "cohort": cohort},
        "evaluate": {"every": 0},
        **more,
    }


PRIVATE = {"method": "dp-sgd", "privacy": {"epsilon": 4}}
KEEP_ALL = {"checkpoint": {"keep": "all"}}

# In each, what it is named after takes most of the disk.
STUDIES = {
    "accounts of groups": study(30, 300, scheme="quantity", **PRIVATE),
    "accounts of clients": study(3000, 1, **PRIVATE),
    "canaries": study(
        20, 20, hidden=30, audit={"name": "canary", "canaries": 9000}, **PRIVATE, **KEEP_ALL
    ),
    "payments": study(1000, 50, mechanism={"name": "payments", "penalty": 1}, **KEEP_ALL),
    "own models": study(
        100, 2, 100, hidden=200, attack={"name": "noise", "strength": 1, "private_copy": True}
    ),
    "updates for federaser": study(
        10, 30, 10, hidden=100, forget={"client": 0}, unlearn="federaser", **KEEP_ALL
    ),
    "vectors of fedosd": study(
        4,
        1,
        2,
        hidden=300,
        forget={"client": 0},
        unlearn={"name": "fedosd", "steps": 40},
        **KEEP_ALL,
    ),
    "records of rounds": study(4, 2000, 1, checkpoint={"keep": "last"}),
    "states of clients": study(50, 30, 10, hidden=50, method="scaffold", **KEEP_ALL),
}


@pytest.mark.parametrize("name", STUDIES)
def test_the_disk_is_planned_within_a_half(tmp_path, name):
    path, folder = write_study(tmp_path / "study.yaml", STUDIES[name]), tmp_path / "out"
    plan = fedtrial("plan", path, "--out", folder).stdout
    number, prefix = re.search(r"Disk: +([\d.]+) ([KM])iB", plan).groups()
    planned = float(number) * {"K": 2**10, "M": 2**20}[prefix]
    fedtrial("run", path, "--out", folder)
    written = sum(file.stat().st_size for file in folder.rglob("*.h5"))
    assert planned / 1.5 < written < planned * 1.5
