import h5py
import numpy as np
import program
import pytest
from reading import Page

import fedtrial
from fedtrial import figures
from fedtrial.figures import panels

pytestmark = pytest.mark.filterwarnings("error")

ARMS = ["retrain", "none", "continue", "reset"]
# Every client takes part, so that the first round without the leaver differs from the original's.
TRAIN = {"rounds": 4, "batch": 16, "lr": 0.05}
STUDY = program.SMALL | {"seeds": 2, "train": TRAIN, "forget": {"client": "largest", "round": 2}}
REFERENCES = ["_original", "_retrained", "_noise"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unlearning") / "out"
    return program.run(folder, STUDY | {"compare": {"unlearn": ARMS}})


@pytest.fixture(scope="module")
def results(stored):
    return fedtrial.load(stored.folder)


def cell(values):
    return f"{100 * values.mean():.2f} ({100 * values.std():.2f})"


def span(band, axis):
    values = band.get_paths()[0].vertices[:, axis]
    return values.min(), values.max()


def test_forgetting_stands_beside_its_references(stored, results):
    (axes,) = figures.forgetting_against_cost(results).axes
    for index, arm in enumerate(ARMS):
        points = stored.runs[stored.runs.arm == arm][["cost", "forget_accuracy"]] * [1, 100]
        np.testing.assert_allclose(axes.lines[2 * index].get_xydata(), points)
        np.testing.assert_allclose(axes.lines[2 * index + 1].get_xydata(), [points.mean()])
    # These two arms are the references themselves.
    means = 100 * stored.runs.groupby("arm").forget_accuracy.mean()
    levels = [line.get_ydata()[0] for line in axes.lines[2 * len(ARMS) :]]
    np.testing.assert_allclose(levels, means[["none", "retrain"]])
    noise = 100 * stored.runs.forget_accuracy_noise.mean()
    np.testing.assert_allclose(span(axes.collections[0], 1), levels[1] + np.array([-noise, noise]))
    with pytest.raises(ValueError, match="no values of 'lira_auc'"):
        figures.forgetting_against_cost(results, "lira_auc")


@pytest.mark.parametrize("reference", ["retrained", "original"])
def test_harm_shows_the_retained_clients_and_the_stored_worst_drop(stored, results, reference):
    (axes,) = figures.harm_by_client(results, reference).axes
    for index, arm in enumerate(ARMS):
        runs = stored.runs[stored.runs.arm == arm]
        stay = stored.clients[stored.clients.run.isin(runs.run) & (stored.clients.n_forgotten == 0)]
        dots, bar = axes.lines[1 + 2 * index : 3 + 2 * index]
        changes = 100 * stay[f"accuracy_change_{reference}"].dropna()
        np.testing.assert_allclose(dots.get_xdata(), sorted(changes))
        worst = -100 * runs[f"worst_drop_{reference}"].mean()
        np.testing.assert_allclose(bar.get_xydata(), [[worst, index]])
        floor = -100 * runs.worst_drop_noise.mean()
        assert span(axes.collections[1 + index], 0)[0] == pytest.approx(floor)


def test_thinned_dots_keep_the_extremes(results, monkeypatch):
    monkeypatch.setattr(panels, "MAX_POINTS", 3)
    own = results.select(arms="reset")
    dots = figures.harm_by_client(own).axes[0].lines[1].get_xdata()
    changes = 100 * own.clients.accuracy_change_retrained
    np.testing.assert_allclose(dots[::2], [changes.min(), changes.max()])


def test_the_page_has_references_and_nothing_that_counts_the_leaver(stored):
    report = Page(stored.folder)
    assert list(report.figures) == [
        "Accuracy on forgotten rows against cost",
        "Membership AUC against cost",
        "Retained clients' pooled accuracy against cost",
        "Harm by client",
        "Paired differences",
        "Accuracy by client",
        "Pooled accuracy by round",
        "Label skew by client",
    ]
    assert not any(text.startswith("Client accuracy") for text in report.texts)
    first = next(i for i, row in enumerate(report.rows) if "forgotten" in row)
    headings, *rows = report.rows[first : first + 8]
    assert [row[0] for row in rows] == [*ARMS, "(original)", "(retrained)", "(noise floor)"]
    runs = [stored.runs[stored.runs.arm == arm] for arm in ARMS]
    expected = [own.forget_accuracy for own in runs]
    expected += [runs[0]["forget_accuracy" + end] for end in REFERENCES]
    column = headings.index("forgotten")
    assert [row[column] for row in rows] == list(map(cell, expected))
    del rows[-3:-1]
    expected = [*(own.worst_drop_retrained for own in runs), runs[0].worst_drop_noise]
    assert [row[headings.index("worst drop")] for row in rows] == list(map(cell, expected))


def test_curves_mark_the_departure_and_keep_inserted_rounds(results):
    *curves, departure = figures.learning_curves(results).axes[0].lines
    assert [line.get_xdata()[-1] for line in curves[:3]] == [4, 4, 6]
    assert list(departure.get_xdata()) == [2, 2]


def test_arms_that_forget_different_clients_keep_their_own_references(tmp_path):
    more = {"forget": {"client": 0}, "unlearn": "continue", "evaluate": {"every": 0}}
    stored = program.run(tmp_path / "out", STUDY | more | {"compare": {"forget.client": [0, 1]}})
    results = fedtrial.load(stored.folder)
    lines = figures.forgetting_against_cost(results).axes[0].lines[4:]
    columns = ["forget_accuracy" + end for end in REFERENCES[:2]]
    means = 100 * stored.runs.groupby("arm", sort=False)[columns].mean().to_numpy()
    np.testing.assert_allclose([line.get_ydata()[0] for line in lines], means.ravel())
    report = Page(stored.folder)
    assert [row[0] for row in report.rows].count("(retrained)") == 2
    assert "Pooled accuracy by round" not in report.figures


def test_a_study_without_the_audit_says_that_it_counts_the_leaver(tmp_path):
    more = {"seeds": 1, "forget": {"client": 0, "audited": False}, "evaluate": {"every": 0}}
    stored = program.run(tmp_path / "out", STUDY | more | {"compare": {"unlearn": ARMS[::2]}})
    report = Page(stored.folder)
    assert list(report.figures) == [
        "Paired differences",
        "Accuracy by client",
        "Label skew by client",
    ]
    assert report.rows[2][:3] == [
        "continue",
        "1",
        f"{100 * stored.row('continue').client_mean:.2f}",
    ]
    assert any(
        text.startswith("Caution: The first tables count the leaver") for text in report.texts
    )


def test_weights_come_from_the_parent_up_to_the_branch(stored, results):
    def weights(arm, round):
        arrays = results.weights(stored.row(arm, 0).run, round).values()
        return np.concatenate([array.ravel() for array in arrays])

    for arm in ARMS:
        with h5py.File(stored.run_folder(arm, 0) / "run.h5") as file:
            parent = stored.folder / "runs" / file.attrs["parent"].decode()
        with h5py.File(next(parent.glob("rounds-*.h5"))) as file:
            assert file["models/round"][1] == 2
            np.testing.assert_array_equal(weights(arm, 2), file["models/values"][1])
        np.testing.assert_array_equal(weights(arm, 0), stored.model("none", 0, "initial"))
        np.testing.assert_array_equal(weights(arm, None), stored.model(arm, 0))
    assert (weights("retrain", 2) != weights("none", 2)).any()
    assert (weights("continue", 3) != weights("none", 3)).any()
