"""Every suite's part of the report stands beside the others', in every format."""

import io
import re

import h5py
import numpy as np
import pandas as pd
import program
import pytest
from reading import Page

import fedtrial

DEPARTURE = {"client": 1, "round": 2}
PARTS = [
    "Backdoor success in percent",
    "Unlearning, with accuracies",
    "Privacy by type of client",
    "Does noise pay one attacker under the median?",
]


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    """A study's keys for six clients with tiny images, an attacker and a backdoor."""
    path = tmp_path_factory.mktemp("images") / "data.h5"
    rng, rows = np.random.default_rng(0), np.arange(108)
    patterns = rng.integers(0, 80, (3, 1, 5, 5))[rows % 3]
    with h5py.File(path, "w") as file:
        for split in ("train", "test"):
            file[f"{split}/features"] = np.uint8(patterns + rng.integers(0, 170, patterns.shape))
            file[f"{split}/labels"], file[f"{split}/client"] = rows % 3, rows // 18
    return {
        "data": {"name": "file", "path": str(path)},
        "partition": "natural",
        "model": "logistic",
        "seeds": 2,
        "train": {"rounds": 3, "batch": "all", "lr": 0.1},
        "attack": {"name": "noise", "strength": 5},
        "backdoor": {"client": 1},
    }


@pytest.fixture(scope="module")
def combined(tmp_path_factory, attacked):
    """Every suite at once. Only the second setting has a departure."""
    more = {
        "method": "dp-sgd",
        "privacy": {"budget": 0.5},
        "aggregate": "median",
        "mechanism": {"name": "payments", "penalty": 0.1},
        "compare": {"attack.strength": [0, 5]},
        "sweep": {"forget": [{}, DEPARTURE]},
    }
    return program.run(tmp_path_factory.mktemp("combined") / "out", attacked | more)


def report(results, form="text"):
    return program.fedtrial("report", results.folder, "--format", form).stdout


@pytest.mark.parametrize("form", ["text", "markdown", "latex"])
def test_every_part_is_printed_where_it_applies(combined, form):
    text = " ".join(report(combined, form).split())
    assert [text.count(part) for part in PARTS] == [1, 1, 2, 2]
    assert text.count("Wins / ties / losses") == 1
    assert not re.search(r"\bnan\b", text)


def test_the_setting_that_unlearns_is_judged_without_the_leaver(combined):
    verdicts = fedtrial.load(combined.folder).tables["verdicts"]
    assert [bool(text) for text in verdicts.verdict] == [False, True, True, True]
    assert ["clients who stay" in text for text in verdicts.verdict] == [False] * 3 + [True]


def test_stored_and_exported_numbers_are_those_of_the_runs(combined):
    tables = fedtrial.load(combined.folder).tables
    csv = pd.read_csv(io.StringIO(report(combined, "csv")))
    for table, more in ((csv, []), (tables["summaries"], ["attacker_reward"])):
        for metric in ("backdoor_success", "forget_accuracy", *more):
            means = combined.runs.groupby(["setting", "arm"], sort=False)[metric].mean()
            np.testing.assert_allclose(table["mean"][table.metric == metric], means)
    payoffs = combined.runs.groupby(["attack_curve", "attack_strength"]).attacker_payoff.mean()
    gains = tables["reward_curves"].set_index(["attack_curve", "attack_strength"]).gain
    assert len(gains) == 4
    for (curve, strength), gain in gains.items():
        assert gain == pytest.approx(payoffs[curve, strength] - payoffs[curve, 0])


def test_the_page_has_every_suites_tables_and_figures(combined):
    page = Page(combined.folder)
    headings = {cell for row in page.rows for cell in row}
    assert {"backdoor", "cost", "eps server", "rivals' loss"} <= headings
    assert {
        "Backdoor success against cost",
        "Reward against attack strength",
        "ε by round, against the server",
        "Paired differences",
    } <= set(page.figures)


def test_robustness_alone_has_no_tables_of_payments(tmp_path, attacked):
    arms = {"compare": {"aggregate": ["mean", "median"]}, "sweep": {"attack.strength": [5, 50]}}
    results = program.run(tmp_path / "out", attacked | arms)
    text = report(results)
    assert [text.count(part) for part in PARTS] == [2, 0, 0, 0]
    assert "charge" not in text + "".join(Page(results.folder).texts)
    assert "reward_curves" not in fedtrial.load(results.folder).tables


def test_a_departure_is_drawn_against_an_arm_without_one(tmp_path, attacked):
    results = program.run(tmp_path / "out", attacked | {"compare": {"forget": [{}, DEPARTURE]}})
    figure = fedtrial.figures.paired_differences(fedtrial.load(results.folder))
    assert figure.title == "Paired differences"
