"""Metrics against scikit-learn, and what a study can do with them."""

import hospitals
import numpy as np
import program
import pytest
from sklearn import metrics

import fedtrial

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def reference(rows):
    chances = rows.filter(regex=r"^p\d+$").to_numpy()
    y, guess = rows.label.to_numpy(), chances.argmax(axis=1)
    ranked = [] if len(set(y)) < 2 else [1] if chances.shape[1] == 2 else set(y)
    areas = [metrics.roc_auc_score(y == k, chances[:, k]) for k in ranked]
    return {
        "accuracy": metrics.accuracy_score(y, guess),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, guess),
        "macro_f1": metrics.f1_score(y, guess, average="macro"),
        "auc": np.mean(areas) if areas else np.nan,
        "majority_accuracy": np.bincount(y).max() / len(y),
    }


@pytest.mark.parametrize("data", ["hospitals", "four classes"])
def test_metrics_are_scikit_learns_on_any_ranks(tmp_path, data):
    study = hospitals.study(tmp_path) if data == "hospitals" else program.SMALL
    study = study | {"seeds": 1, "compare": {"method": ["fedavg", "ditto", "local"]}}
    stored = program.run(tmp_path / "one", study)
    three = program.run(tmp_path / "three", study, "--ranks-per-run", 3, ranks=3)
    assert stored.bits() == three.bits()
    results = fedtrial.load(stored.folder)
    for run in results.runs.to_dict("records"):
        predictions = results.predictions(run["run"])
        clients = results.clients[results.clients.run == run["run"]].query("n_test > 0")
        each = [reference(rows) for _, rows in predictions.groupby("client")]
        for name, pooled in reference(predictions).items():
            own = np.array([client[name] for client in each])
            np.testing.assert_allclose(clients[name], own, rtol=1e-12, err_msg=name)
            assert run[name] == pytest.approx(pooled, rel=1e-12)
            assert run[f"{name}_client_mean".removeprefix("accuracy_")] == pytest.approx(
                np.nanmean(own)
            )
        assert run["auc_client_worst"] == clients.auc.min()
        assert run["auc_undefined"] == clients.auc.isna().sum() >= (data == "hospitals")


def test_perplexity_is_that_of_the_predictions(tmp_path):
    x = np.random.default_rng(0).integers(1, 6, (80, 7))
    y = np.where(np.arange(7) < 3 + np.arange(80)[:, None] % 5, np.roll(x, 1, 1), -1)
    fedtrial.save_dataset(tmp_path / "x.h5", x, y, tokens=True)
    study = {
        "data": {"name": "file", "path": "x.h5"},
        "partition": {"name": "iid", "clients": 2, "test": "local"},
        "model": {"name": "lstm", "units": 4, "depth": 1},
        "train": {"rounds": 2},
        "evaluate": {"metric": "perplexity"},
    }
    results = fedtrial.load(program.run(tmp_path / "out", study).folder)
    run = results.runs.iloc[0]
    rows = results.predictions(run.run)
    losses = -np.log(rows.filter(regex=r"^p\d+$").to_numpy()[np.arange(len(rows)), rows.label])
    each = np.exp(np.bincount(rows.client, losses) / np.bincount(rows.client))
    np.testing.assert_allclose(results.clients.perplexity, each, rtol=1e-6)
    assert run.perplexity == results.rounds.perplexity.iloc[-1]
    assert run.perplexity == pytest.approx(np.exp(losses.mean()))
    assert run.perplexity_client_tail == pytest.approx(each.max())
    assert "auc" not in results.runs


def test_the_chosen_metric_decides_verdicts_and_targets(tmp_path):
    more = {"evaluate": {"metric": "auc", "target": 0.8}, "compare": {"train.lr": [1e-4, 0.05]}}
    stored = program.run(tmp_path / "out", hospitals.study(tmp_path, **more))
    reached = stored.rounds[stored.rounds.auc >= 0.8].groupby("run")["round"].min()
    assert 0 < len(reached) < len(stored.runs)
    np.testing.assert_array_equal(stored.runs.rounds_to_target, stored.runs.run.map(reached))
    text = " ".join(program.fedtrial("report", stored.folder).stdout.split())
    assert "In AUC, lr=0.05 helps the tail without hurting the mean." in text
    assert "lr=0.0001 0.8 0 / 8 -" in text
    assert "On average 1 of the clients have test rows of one class alone" in text


@pytest.mark.parametrize("given", [None, "loss", "macro_f1"])
def test_tuning_goes_by_the_chosen_metric_unless_it_names_its_own(tmp_path, given):
    rates = [0.001, 0.03, 0.3, 3]
    tune = {"train.lr": rates} | ({"metric": given} if given else {})
    study = hospitals.study(tmp_path, seeds=1, evaluate={"metric": "auc", "every": 0})
    chosen = program.run(tmp_path / "out", study | {"tune": tune}).row().tuned
    metric = given or "auc"
    study |= {"seeds": [10**9], "partition.validation": 0.2, "evaluate.metric": metric}
    trials = program.run(tmp_path / "trials", study | {"sweep": {"train.lr": rates}}).runs
    merits = trials[f"validation_{metric}"] * (-1 if metric == "loss" else 1)
    assert chosen == f"train.lr={rates[merits.argmax()]}"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"evaluate.metric": "perplexity"}, "perplexity needs sequences of tokens"),
        ({"evaluate.target": 80}, "a target for accuracy is a fraction"),
        (
            {"evaluate.metric": "auc", "data": "gaussian", "partition": "iid", "loss": "squared"},
            "auc needs one class label for each row",
        ),
    ],
)
def test_a_metric_must_suit_the_data(change, message):
    with pytest.raises(ValueError, match=message):
        fedtrial.plan(program.SMALL | change)
