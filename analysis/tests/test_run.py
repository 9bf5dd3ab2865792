"""fedtrial.run and its relatives."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import program
import pytest
from program import ROOT, SMALL

import fedtrial

TWO = {**SMALL, "seeds": 3, "compare": {"method": ["fedavg", "ditto"]}}


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FEDTRIAL_PROGRAM", program.PROGRAM)


@pytest.mark.parametrize("flags", [[], ["--ranks-per-run", 2], ["--ranks-per-run", 5]])
def test_forked_ranks_give_the_bits_of_one(tmp_path, flags):
    """The model is larger than a mailbox, and the median and Ditto use every kind of exchange."""
    study = {**TWO, "model": {"layers": [{"dense": 300}, {"dense": 300}]}, "aggregate": "median"}
    forked = program.run(tmp_path / "forked", study, "--processes", 5, *flags)
    assert forked.bits() == program.run(tmp_path / "alone", study).bits()


def test_a_dict_a_file_and_changes_give_the_same_runs(tmp_path):
    fedtrial.save_dataset("rows.h5", np.eye(40), np.arange(40) % 2)
    study = {
        "data": {"file": "rows.h5"},
        "partition": {"clients": np.int64(2), "test": "local"},
        "seeds": range(2),
    }
    first = fedtrial.run(study, "dict", set={"train.lr": 0.5})
    program.write_study(
        tmp_path / "mine.yaml",
        {**study, "partition": {"clients": 2, "test": "local"}, "seeds": 2, "train": {"lr": 0.5}},
    )
    second = fedtrial.run("mine.yaml")
    assert second.folder.resolve() == tmp_path / "results" / "mine"
    assert list(first.runs.run) == list(second.runs.run)
    assert "2 runs, 0 left to do" in repr(fedtrial.plan("mine.yaml"))


def test_a_bad_study_names_its_key():
    with pytest.raises(
        ValueError, match=r"^study\['method'\]: unknown method 'fedvag'; did you mean 'fedavg'"
    ):
        fedtrial.run({**SMALL, "method": "fedvag"}, "out")
    with pytest.raises(ValueError, match="needs out="):
        fedtrial.run(SMALL)
    with pytest.raises(ValueError, match="cannot hold"):
        fedtrial.plan({**SMALL, "method": print})


def test_a_time_limit_stops_and_a_second_call_resumes():
    with pytest.raises(fedtrial.StoppedError):
        fedtrial.run(TWO, "out", time_limit=0)
    resumed = fedtrial.run(TWO, "out").runs
    assert resumed.resumed_from.any()
    assert list(resumed.model_digest) == list(fedtrial.run(TWO, "whole").runs.model_digest)


LONG = {
    **SMALL,
    "seeds": 2,
    "train": {"rounds": 900000, "epochs": 20},
    "checkpoint": {"keep": "last"},
}


def start_long_study(folder):
    script = f"import fedtrial; fedtrial.run({LONG!r}, 'out', processes=2)"
    env = os.environ | {"PYTHONPATH": str(ROOT / "analysis")}
    child = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, env=env)
    shown = b""
    while b"0 of 2 runs" not in shown:  # the progress bar
        shown += (piece := child.stderr.read1())
        assert piece, shown
    return child


def test_an_interrupt_stops_at_a_checkpoint(tmp_path):
    with start_long_study(tmp_path) as child:
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
    assert len(list(tmp_path.glob("out/runs/*/rounds-000001-*.h5"))) == 2


def test_a_rank_that_dies_leaves_none_waiting(tmp_path):
    words = program.command("run", program.write_study(tmp_path / "s.yaml", LONG), "--processes", 3)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as child:
        child.stderr.readline()
        with open(f"/proc/{child.pid}/task/{child.pid}/children") as listed:  # noqa: PTH123
            os.kill(int(listed.read().split()[1]), signal.SIGKILL)
        # Standard error ends only when every rank has.
        assert "rank 1 ended: Killed" in child.communicate(timeout=60)[1]
    assert child.returncode == 1


def test_replay_and_solve():
    results = fedtrial.run({**SMALL, "seeds": 1}, "out")
    run = results.run_folder(results.runs.run[0])
    assert fedtrial.replay(run, 2, "same").runs.model_digest[0] == results.runs.model_digest[0]
    branch = fedtrial.replay(run, 2, "branch", set={"method": {"fedprox": 1}})
    assert list(
        branch.rounds.model_digest.astype(str) == results.rounds.model_digest.astype(str)
    ) == [True, True, False, False]
    table = fedtrial.solve({"game": {"name": "privacy", "clients": 8}})
    assert isinstance(table, pd.DataFrame) and len(table) > 1


def test_results_show_their_verdicts_and_table():
    results = fedtrial.run({**TWO, "seeds": 7, "name": "<b>"}, "out")
    page = results._repr_html_()
    assert results.tables["verdicts"].verdict.iloc[1].split(";")[0] in page
    assert "<table" in page and "<b>" not in page


@pytest.mark.parametrize("method", ["fedavg", "ditto", "local", "fedavg-ft", "fedper"])
def test_predictions_and_a_client_s_weights_give_the_stored_scores(method):
    x = np.random.default_rng(0).normal(size=(300, 4)).astype("f4")
    labels = (x[:, 0] > 0).astype(int) + (x[:, 1] > 0)
    fedtrial.save_dataset(
        "rows.h5", x[:200], labels[:200], test_features=x[200:], test_labels=labels[200:]
    )
    study = {
        **SMALL,
        "seeds": 1,
        "data": {"file": "rows.h5"},
        "method": method,
        "checkpoint": {"keep": "last"},
    }
    results = fedtrial.run(study, "out")
    run = results.runs.run[0]
    table = results.predictions(run)
    assert list(table) == ["row", "client", "label", "p0", "p1", "p2"]
    assert list(table.label) == list(labels[200 + table.row])
    chances = table[["p0", "p1", "p2"]].to_numpy()
    losses = pd.Series(-np.log(chances[table.index, table.label])).groupby(table.client).mean()
    np.testing.assert_allclose(losses, results.clients.loss.dropna(), rtol=1e-5)

    w, own = results.weights(run, client=2), table.client == 2
    hidden = np.maximum(x[200 + table.row[own]] @ w["0.weight"].T + w["0.bias"], 0)
    odds = np.exp(hidden @ w["1.weight"].T + w["1.bias"])
    np.testing.assert_allclose(odds / odds.sum(1, keepdims=True), chances[own], rtol=1e-4)
    with pytest.raises(ValueError, match="there is no client 6"):
        results.weights(run, client=6)
    if method in ("local", "fedper"):
        with pytest.raises(ValueError, match="client="):
            results.weights(run)


def test_predictions_of_an_unlearned_run_and_of_targets():
    for name in ("reset", "retrain", "none"):
        results = fedtrial.run(
            {**SMALL, "seeds": 1, "method": "ditto", "forget": {"client": 1}, "unlearn": name}, name
        )
        table = results.predictions(results.runs.run[0])
        assert (
            table.filter(regex=r"p\d").to_numpy().argmax(1) == table.label
        ).mean() == results.runs.accuracy[0]
    results = fedtrial.run(
        {
            "seeds": 1,
            "data": {"name": "linear", "task": "targets"},
            "loss": "squared",
            "model": "logistic",
        },
        "targets",
    )
    table = results.predictions(results.runs.run[0])
    assert ((table.output0 - table.target0) ** 2 / 2).mean() == pytest.approx(
        results.runs.loss[0], rel=1e-5
    )


def test_both_installations_need_the_same_packages():
    def lists(path):
        text = path.read_text()
        return text[text.index("requires-python") : text.index("]", text.index("dependencies"))]

    assert lists(ROOT / "pyproject.toml") == lists(ROOT / "analysis" / "pyproject.toml")
