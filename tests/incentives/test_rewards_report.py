"""The report's curves, against pandas and SciPy on /runs."""

import re

import numpy as np
import pytest
from program import SMALL, fedtrial, run
from pytest import approx
from scipy import optimize, stats

STRENGTHS = [0, 40, 80]
STUDY = {
    **SMALL,
    "seeds": 8,
    "train": {"rounds": 6, "batch": 16, "lr": 0.05, "weighting": "uniform"},
    "evaluate": {"every": 0},
    "attack": "noise",
}
NUMBER = r"([-+.e\d]+|none)"


def report(results, form="text"):
    return " ".join(fedtrial("report", results.folder, "--format", form).stdout.split())


def smallest(text):
    found = re.search(rf"strengths is {NUMBER} \[{NUMBER}, {NUMBER}\]", text)
    return [float(each.replace("none", "inf")) for each in found.groups()]


def rises(runs, column):
    wide = runs.pivot(index="seed", columns="attack_strength", values=column)
    return wide.sub(wide[0], axis=0).drop(columns=0)


@pytest.mark.parametrize("axis", ["compare", "sweep"])
def test_the_smallest_penalty_and_its_interval(tmp_path, axis):
    results = run(tmp_path / "out", {**STUDY, axis: {"attack.strength": STRENGTHS[::-1]}})
    gains, charges = (rises(results.runs, c) for c in ("attacker_payoff", "attacker_charge"))

    def crossing(side, level):
        def bound(price):
            rewards = gains - price * charges
            return (rewards.mean() + side * stats.t.isf(level, 7) * rewards.sem()).max()

        return optimize.brentq(bound, 0, 1, xtol=1e-15)

    expected = [crossing(0, 0.5), crossing(-1, 0.025 / 2), crossing(1, 0.025)]
    text = report(results)
    assert smallest(text) == approx(expected, rel=0.005)

    price = 10 ** np.ceil(np.log10(expected[0]))
    assert f"C = {price:g}" in text
    assert f"{(gains - price * charges)[80].mean():+.3g}" in text
    spread = results.runs[results.runs.attack_strength == 0].honest_charge_std.mean()
    said = re.search(rf"pays 0 on average, with a standard deviation of {NUMBER},", text)
    assert float(said[1]) == approx(expected[0] * spread, rel=0.005)
    for form in ("markdown", "latex"):
        assert "break-even C" in report(results, form)


def test_curves_keep_apart_what_differs(tmp_path):
    sweep = {"aggregate": ["mean", "median"], "mechanism.penalty": [0.001, 0.5]}
    compare = {"attack": ["none", {"noise": 0}, {"noise": 40}, {"noise": 40, "attackers": 2}]}
    study = {**STUDY, "seeds": 2, "mechanism": "payments", "sweep": sweep, "compare": compare}
    text = report(run(tmp_path / "out", study))
    assert re.findall(r"Does (.*?)\?", text) == [
        "noise pay one attacker under the mean",
        "noise pay one attacker under the median",
    ]
    assert text.count("At C = 0.5,") == 2


def test_no_penalty_stops_a_shared_bias(tmp_path):
    study = {**STUDY, "attack": {"name": "bias", "attackers": "all"}}
    results = run(tmp_path / "out", {**study, "compare": {"attack.strength": [0, 20]}})
    assert "No C makes honesty win" in report(results)


def test_the_noisy_reply_is_judged_by_the_penalties_tried(tmp_path):
    study = {
        **STUDY,
        "seeds": 4,
        "partition": {"name": "iid", "clients": 6},
        "attack": {"name": "noise", "lambda": 0.5},
        "mechanism": "noisy-reply",
        "compare": {"attack.strength": [0, 300]},
        "sweep": {"mechanism.penalty": [0, 0.001, 1, 2]},
    }
    results = run(tmp_path / "out", study)
    best = {c: rises(r, "attacker_reward").mean().max() for c, r in results.runs.groupby("penalty")}
    assert [gain > 0 for gain in best.values()] == [True, True, False, False]
    assert smallest(report(results)) == [1, 0.001, 1]


@pytest.mark.parametrize("copy", [False, True])
def test_an_attacker_who_harms_itself_is_named(tmp_path, copy):
    attack = {"name": "noise", "lambda": 2, "private_copy": copy}
    study = {**STUDY, "seeds": 2, "attack": attack, "compare": {"attack.strength": [0, 80]}}
    text = " ".join(report(run(tmp_path / "out", {**study, "train.cohort": "all"})).split())
    assert ("deploys the model that it poisoned" in text) != copy


def test_what_cannot_be_judged_is_said(tmp_path):
    study = {**STUDY, "seeds": 2}
    text = report(run(tmp_path / "a", {**study, "compare": {"attack.strength": [0, 80, 1e20]}}))
    assert "diverged on 2 seeds" in text
    assert 0 < smallest(text)[0] < np.inf
    no_honest_arm = {**study, "compare": {"attack.strength": [40, 80]}}
    assert "rivals" not in report(run(tmp_path / "robustness", no_honest_arm))
    text = report(run(tmp_path / "b", {**no_honest_arm, "mechanism": "payments"}))
    assert "only by a strength of 0" in text
    assert "smallest C" not in text
    one_seed = {**STUDY, "seeds": 1, "compare": {"attack.strength": STRENGTHS}}
    text = report(run(tmp_path / "c", one_seed))
    assert "smallest C" in text
    assert "interval over seeds" not in text
    assert "nan" not in text
