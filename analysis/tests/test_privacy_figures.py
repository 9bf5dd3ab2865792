import re

import numpy as np
import program
import pytest
from reading import Page

import fedtrial
from fedtrial import figures
from fedtrial.figures import privacy

pytestmark = pytest.mark.filterwarnings("error")

STUDY = {
    "seeds": 2,
    "data": {"name": "linear", "samples": 400, "test_samples": 400},
    "partition": {"name": "dirichlet", "clients": 8, "alpha": 5},
    "model": "logistic",
    "train": {"rounds": 5, "batch": "all", "lr": 1},
    "evaluate": {"every": 0},
    "game": {"name": "privacy", "gamma": 200},
    "privacy": {"radius": 1, "budget": 0.005},
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("privacy") / "out"
    return program.run(folder, STUDY | {"compare": {"method": ["dp-sgd", "mfpg", "fedavg"]}})


@pytest.fixture(scope="module")
def results(stored):
    return fedtrial.load(stored.folder)


@pytest.fixture(scope="module")
def printed(stored):
    """The program's table: label, beta, budget, accuracy, three epsilons and delta."""
    lines = program.fedtrial("report", stored.folder).stdout.splitlines()
    rows = [re.split(r"\s{2,}", line) for line in lines if re.match(r"\S+, type \d", line)]
    assert len(rows) == 8
    return rows


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def titles(figure):
    return [axes.get_title().replace("\n", ", ") for axes in figure.axes]


@pytest.mark.parametrize("observer", ["server", "models", "final"])
def test_a_line_is_the_largest_epsilon_and_names_its_terms(stored, results, observer):
    figure, column = figures.epsilon_by_round(results, observer), f"epsilon_{observer}"
    (axes,) = figure.axes
    assert legend(figure) == ["dp-sgd", "mfpg"]
    for arm, line, band in zip(legend(figure), axes.lines, axes.collections, strict=True):
        runs = stored.runs.run[stored.runs.arm == arm]
        largest = stored.rounds[stored.rounds.run.isin(runs)].groupby("round")[column].max()
        np.testing.assert_array_equal(line.get_xydata(), largest.reset_index())
        best = stored.clients[stored.clients.run.isin(runs)].groupby("run")[column].min().max()
        assert min(y for x, y in band.get_paths()[0].vertices if x == 5) == best
    assert titles(figure) == ["replace-one neighbours, δ = 1e-05"]
    assert any(observer in text.get_text() for text in figure.texts)
    assert "No guarantee: fedavg." in figure.caption
    assert ("all models: dp-sgd." in figure.caption) == (observer == "final")


def test_marks_are_means_over_all_clients(stored, results, printed):
    figure = figures.accuracy_against_epsilon(results, "final")
    *marks, unprotected = figure.axes[0].lines
    for mark, arm in zip(marks, ["dp-sgd", "mfpg"], strict=True):
        ((epsilon, accuracy),) = mark.get_xydata()
        largest = max(float(row[6]) for row in printed if row[0].startswith(arm))
        assert epsilon <= largest < 1.001 * epsilon
        assert accuracy == pytest.approx(
            100 * stored.runs.client_mean[stored.runs.arm == arm].mean()
        )
    mean = 100 * stored.runs.client_mean[stored.runs.arm == "fedavg"].mean()
    np.testing.assert_allclose(unprotected.get_ydata(), mean)
    assert "fedavg: no guarantee" in legend(figure)


def test_the_page_holds_the_programs_table(stored, printed):
    report = Page(stored.folder)
    assert all(row in report.rows for row in printed)
    assert "fedavg is not a private method, and has no guarantee." in report.texts
    assert sum("ε" in title for title in report.figures) == 5
    assert "Pooled accuracy by round" not in report.figures


def test_no_guarantee_is_drawn_where_there_is_none(results):
    for draw in (figures.epsilon_by_round, figures.accuracy_against_epsilon):
        with pytest.raises(ValueError, match="no finished run has a privacy guarantee"):
            draw(results.select(arms="fedavg"))
        with pytest.raises(ValueError, match="the observer is one of"):
            draw(results, "everyone")
    with pytest.raises(ValueError, match="epsilon_by_round"):
        figures.learning_curves(results, "epsilon_server")


@pytest.mark.parametrize(
    ("compare", "second"),
    [
        ({"train.batch": ["all", 10]}, "add-remove neighbours, δ = 1e-05"),
        ({"privacy.delta": [1e-5, 1e-3]}, "replace-one neighbours, δ = 0.001"),
    ],
)
def test_other_terms_get_another_panel(tmp_path, monkeypatch, compare, second):
    more = {"seeds": 1, "partition": {"name": "iid", "clients": 4}, "method": "dp-sgd"}
    stored = program.run(tmp_path / "out", STUDY | more | {"compare": compare})
    results = fedtrial.load(stored.folder)
    figure = figures.epsilon_by_round(results)
    assert titles(figure) == ["replace-one neighbours, δ = 1e-05", second]
    ends = [[line.get_ydata()[-1] for line in axes.lines] for axes in figure.axes]
    assert ends == [[epsilon] for epsilon in stored.runs.epsilon_server]
    monkeypatch.setattr(privacy, "MAX_PANELS", 1)
    assert "the first 1 of 2 panels" in figures.accuracy_against_epsilon(results).caption


def test_a_mean_has_only_a_bias_and_a_loss(tmp_path):
    more = {"data": {"name": "gaussian", "samples": 200, "test_samples": 200}, "partition": "iid"}
    more |= {"seeds": 1, "model": "mean", "loss": "squared", "method": "dp-sgd"}
    stored = program.run(tmp_path / "out", STUDY | more)
    results = fedtrial.load(stored.folder)
    marks = [
        line.get_ydata()[0] for line in figures.accuracy_against_epsilon(results).axes[0].lines
    ]
    np.testing.assert_allclose(marks, stored.runs.loss)
    weights = results.weights(stored.row().run, 3)
    assert list(weights) == ["0.bias"]
    fedtrial.save_weights(tmp_path / "start.h5", weights)
    model = {"model": {"name": "mean", "weights": "start.h5"}, "method": "fedavg"}
    again = program.run(tmp_path / "again", STUDY | more | model)
    np.testing.assert_array_equal(again.model(when="initial"), weights["0.bias"])
