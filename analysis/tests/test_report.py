import io
import re
import shutil

import h5py
import numpy as np
import pandas as pd
import program
import pytest
from reading import Page

import fedtrial
from fedtrial import figures
from fedtrial.cli import main
from fedtrial.figures.grid import MAX_PANELS
from fedtrial.report import page

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def results(study):
    return fedtrial.load(study)


@pytest.fixture(scope="module")
def report(study):
    return Page(study)


def test_names_stay_text_and_nothing_is_fetched(report, results):
    assert not report.tags & {"script", "link", "iframe", "object"}
    assert report.texts.count("</title><img src=x> & $y$") == 2
    assert set(results.arms) <= set(report.texts)
    for title in ("Mean against tail", "Distribution over clients", "Pooled accuracy by round"):
        assert set(results.arms) <= report.figures[title]
    assert set(results.arms[1:]) <= report.figures["Paired differences"]
    assert "Label skew by client" in report.figures


def test_the_tables_hold_the_programs_numbers(report, study, results):
    printed = program.fedtrial("report", study, "--format", "csv").stdout
    tidy = pd.read_csv(io.StringIO(printed))
    tails = tidy[(tidy.metric == "client_tail") & (tidy.n > 0)]
    assert len(tails) == 7
    assert (tails.p_holm < 0.05).any()
    cells = {(row[0], cell) for row in report.rows for cell in row[2:4]}
    for row in tails.itertuples():
        arm = row.arm.removeprefix("'")
        assert (arm, f"{100 * row.mean:.2f} ({100 * row.std:.2f})") in cells
        if arm != "_base":
            interval = f"[{100 * row.ci_low:+.2f}, {100 * row.ci_high:+.2f}]"
            mark = "*" * (row.p_holm < 0.05)
            assert (arm, f"{100 * row.mean_diff:+.2f} {interval}{mark}") in cells
    assert [f"{results.settings[1]}, {results.arms[1]}", "8", "1"] in report.rows


def test_curves_are_means_within_the_range_of_the_seeds(results):
    axes = figures.learning_curves(results, "client_tail").axes[0]
    for arm, line, band in zip(results.arms, axes.lines, axes.collections, strict=True):
        rows = results.select(settings=results.settings[0], arms=arm).rounds
        seeds = 100 * rows.pivot(index="round", columns="seed", values="client_tail")
        np.testing.assert_allclose(line.get_xydata(), seeds.mean(axis=1).reset_index())
        corners = {tuple(point) for point in band.get_paths()[0].vertices}
        assert corners == {*seeds.min(axis=1).items(), *seeds.max(axis=1).items()}


def test_the_forest_shows_the_stored_intervals_and_marks(results):
    axes = figures.paired_differences(results, "client_mean").axes[0]
    stored = results.comparisons.query("metric == 'client_mean'")[:3]
    segments = np.array(axes.collections[-1].get_segments())
    np.testing.assert_allclose(segments[:, :, 0], 100 * stored[["ci_low", "ci_high"]])
    np.testing.assert_allclose(segments[:, 0, 1], [0, 1, 2])
    filled = 100 * stored.mean_diff[stored.p_holm < 0.05]
    assert 0 < len(filled) < 3
    np.testing.assert_allclose(axes.lines[1].get_xdata(), filled)


def test_distributions_and_tails_leave_out_diverged_runs(results):
    last = results.select(settings=results.settings[1])
    axes = figures.client_distribution(last).axes[0]
    assert "8 diverged" in axes.get_title().replace("\n", " ")
    medians = 100 * last.clients.groupby("arm", observed=True).accuracy.median().dropna()
    np.testing.assert_allclose(axes.collections[-1].get_offsets(), np.c_[medians, [0, 2, 3]])
    means = 100 * last.runs.groupby("arm", observed=True)[["client_mean", "client_tail"]].mean()
    marks = [line.get_xydata()[0] for line in figures.mean_against_tail(last).axes[0].lines[1::2]]
    np.testing.assert_allclose(marks, means.dropna())


def test_label_skew_counts_each_clients_rows(results):
    (axes,) = figures.label_skew(results, seed=3).axes
    with h5py.File(results.folder / "runs" / results.runs.run[3] / "run.h5") as file:
        owners = file["partition/train"][:]
    labels = np.arange(len(owners)) % program.SMALL["data"]["classes"]
    expected = pd.crosstab(labels, owners, normalize="columns")
    np.testing.assert_allclose(axes.images[0].get_array(), expected)


def test_a_pdf_has_no_type_3_font(results):
    pdf = io.BytesIO()
    figures.mean_against_tail(results.select(arms="_base")).savefig(pdf, format="pdf")
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()


def test_regression_with_one_arm_and_seed_shows_what_it_has(tmp_path):
    x = np.random.default_rng(0).normal(size=(200, 3))
    fedtrial.save_dataset(tmp_path / "x.h5", x, x.sum(axis=1), regression=True)
    study = "data: {name: file, path: x.h5}\npartition.test: local\nloss: squared\nmodel: logistic"
    loss = program.run(tmp_path / "out", study).row().loss
    report = Page(tmp_path / "out")
    assert list(report.figures) == ["Loss by client", "Distribution over clients", "Loss by round"]
    assert report.rows[:2] == [["arm", "seeds", "loss"], ["fedavg", "1", f"{loss:.4f}"]]
    with pytest.raises(ValueError, match="no values of 'client_mean'"):
        figures.mean_against_tail(fedtrial.load(tmp_path / "out"))


def test_too_many_settings_are_refused_by_a_figure_and_cut_by_the_report(tmp_path, monkeypatch):
    sweep = {"train.replicate": list(range(MAX_PANELS + 1))}
    program.run(tmp_path / "out", program.SMALL | {"sweep": sweep, "evaluate": {"every": 0}})
    with pytest.raises(ValueError, match=r"at most 60 panels; use results\.select"):
        figures.mean_against_tail(fedtrial.load(tmp_path / "out"))
    monkeypatch.setattr(page, "MAX_PANELS", 1)
    shutil.rmtree(tmp_path / "out" / "runs")
    report = Page(tmp_path / "out")
    assert list(report.figures) == [
        "Accuracy by client",
        "Mean against tail",
        "Distribution over clients",
    ]
    assert any(re.match("The figures show only the first 1 setting", t) for t in report.texts)
    assert sum("seeds" in row for row in report.rows) == MAX_PANELS + 1


def test_a_study_that_only_diverged_has_a_report(tmp_path):
    more = {"train": {"lr": 1e6}, "compare": {"method": ["fedavg", "fedprox"]}}
    program.run(tmp_path / "out", program.SMALL | more)
    report = Page(tmp_path / "out")
    assert list(report.figures) == ["Label skew by client"]
    assert ["fedprox", "1", "1"] in report.rows


def test_the_report_replaces_only_a_page(study, capsys):
    assert main(["report", str(study), "--out", str(study / "results.h5")]) == 2
    assert "ends in .html" in capsys.readouterr().err
