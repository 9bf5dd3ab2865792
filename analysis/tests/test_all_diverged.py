"""Studies of each suite in which no run survives."""

import contextlib
import re

import numpy as np
import program
import pytest

import fedtrial
from fedtrial import figures
from fedtrial.cli import main
from fedtrial.figures.panels import NothingToDrawError

LEAVES = {"forget": {"client": 0, "round": 1}, "compare": {"unlearn": ["retrain", "none", "pga"]}}
PRIVATE = {"privacy": {"epsilon": 4}, "compare": {"method": ["dp-sgd", "mfpg"]}}
SUITES = {
    "personalization": {"compare": {"method": ["fedavg", "ditto"]}},
    "unlearning": LEAVES,
    "shadows": LEAVES | {"audit": {"name": "u-lira", "shadows": 4}, "seeds": 1},
    "backdoor": {
        "data": {"name": "file", "path": "images.h5"},
        "partition": {"name": "iid", "clients": 3, "test": "local"},
        "backdoor": {"client": 0},
        "compare": {"method": ["fedavg", "fedprox"]},
    },
    "privacy": PRIVATE | {"audit": {"name": "canary", "canaries": 20}},
    "incentives": {
        "attack": "noise",
        "mechanism": {"name": "payments", "penalty": 1},
        "compare": {"attack.strength": [0, 1]},
    },
}


def run(folder, suite, lr, **more):
    train = {"rounds": 2, "batch": 16, "lr": lr}
    program.run(folder, program.SMALL | {"seeds": 2, "train": train} | SUITES[suite] | more)
    return fedtrial.load(folder)


def diverged_rows(folder):
    assert main(["report", str(folder)]) == 0
    section = (folder / "report.html").read_text().split("<h2>Diverged runs</h2>")[1]
    return re.findall(
        r'"row">(.*?)</th><td data-name="seeds">(\d+)</td>', section.split("</section>")[0]
    )


@pytest.mark.parametrize("suite", SUITES)
def test_the_page_lists_them_and_every_column_stays(tmp_path, suite):
    pixels = np.random.default_rng(0).integers(256, size=(300, 4, 4), dtype=np.uint8)
    fedtrial.save_dataset(tmp_path / "images.h5", pixels, np.arange(300) % 3)
    sound, lost = run(tmp_path / "sound", suite, 0.05), run(tmp_path / "lost", suite, 1e20)
    assert set(sound.runs.status) == {"done"} and set(lost.runs.status) == {"diverged"}
    seeds = str(lost.runs.seed.nunique())
    assert diverged_rows(lost.folder) == [(arm, seeds) for arm in lost.arms]

    assert list(lost.tables) == list(sound.tables)
    for name, table in sound.tables.items():
        assert set(lost.tables[name]) == set(table), name
    assert lost.runs.filter(regex="^epsilon|^accuracy$|^attacker_reward").isna().all(axis=None)
    assert len(lost.export(tmp_path / "tables")) == len(sound.tables)
    for name in figures.__all__:
        with contextlib.suppress(NothingToDrawError):
            getattr(figures, name)(lost)


@pytest.mark.parametrize("suite", ["unlearning", "privacy", "incentives"])
def test_a_setting_that_is_lost_stands_beside_a_sound_one(tmp_path, suite):
    results = run(tmp_path / "out", suite, 1, sweep={"train.lr": [1e20, 0.05]}, seeds=1)
    lost = results.settings[0]
    assert diverged_rows(results.folder) == [(f"{lost}, {arm}", "1") for arm in results.arms]
