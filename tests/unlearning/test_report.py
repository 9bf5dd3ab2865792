"""The table of unlearning: its numbers, and a user's text in every format."""

import csv
import io
import re
import shutil

import h5py
import numpy as np
import pytest
from program import fedtrial, run
from studies import blobs, labelled, write_data

COUNTS = [[9, 9, 0], [8, 7, 12], [12, 5, 0], [4, 11, 0]]
ARMS = {"a|b_$c": {"name": "continue"}, "=1+1 \\x{%": {"name": "negate"}}
GROUPS = {"x_y|\\input{z}&<b>": 2, "=é\n\x1b[2J#": 3}


def study_in(folder, groups, **more):
    rng = np.random.default_rng(0)
    test = blobs(rng, 2 * np.array(COUNTS))
    columns = {name: rng.integers(0, count, len(test.y)) for name, count in groups.items()}
    study = write_data(folder, blobs(rng, COUNTS), test, columns)
    return study | {"model": "logistic", "train": {"rounds": 3, "batch": 4}, "seeds": 3, **more}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    more = {"forget": {"client": 1}, "audit": {"name": "u-lira", "shadows": 4}}
    return run(
        folder / "out", study_in(folder, GROUPS, compare={"unlearn": labelled(ARMS)}, **more)
    )


def report(folder, form):
    text = fedtrial("report", folder, "--format", form).stdout
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    return text


def markdown_table(folder):
    """The headings, then the rows, as a reader sees them."""
    lines = report(folder, "markdown").split("Unlearning, with")[1].split("\n\n")[1].splitlines()
    cells = [re.findall(r" ((?:\\.|[^|\\])*) \|", line) for line in (lines[0], *lines[2:])]
    assert not any(re.search(r"(?<!\\)[_<>$&#\[]", line) for line in lines)
    return [[re.sub(r"\\(.)", r"\1", cell) for cell in row] for row in cells]


def cell(values, scale, decimals, deviation=False):
    spread = f" ({values.std() * scale:.{decimals}f})"
    return f"{values.mean() * scale:.{decimals}f}" + deviation * spread


def test_every_cell(results):
    levels = ("", "_original", "_retrained", "_noise")
    own, change = ("", None, None, None), ("_retrained", None, None, "_noise")
    columns = {
        "retained": ("retained_accuracy", levels, 100, 2),
        "forgotten": ("forget_accuracy", levels, 100, 2, True),
        "class": ("lost_class_accuracy", levels, 100, 2, True),
        "membership": ("membership_auc", levels, 1, 3, True),
        "U-LiRA": ("lira_auc", ("", "_original", None, None), 1, 3, True),
        "control": ("lira_auc_retrained", own, 1, 3),
        "worst drop": ("worst_drop", change, 100, 2, True),
        "worse off": ("harmed", change, 100, 1),
    }
    for name in sorted(GROUPS):
        shown = name.replace("\n", " ").replace("\x1b", "?")
        for gap in ("parity", "odds"):
            columns[f"{shown} {gap}"] = (f"{name}.{gap}_gap", levels, 100, 2)
    columns["cost"] = ("cost", own, 1, 2)
    first, second = ARMS
    lines = [(first, first, 0), (second, second, 0), ("(original)", first, 1)]
    lines += [("(retrained)", first, 2), ("(noise floor)", first, 3)]
    expected = [["arm", *columns]]
    for label, arm, kind in lines:
        runs = results.runs[results.runs.arm == arm]
        cells = (
            "-" if suffixes[kind] is None else cell(runs[name + suffixes[kind]], *form)
            for name, suffixes, *form in columns.values()
        )
        expected.append([label, *cells])
    assert markdown_table(results.folder) == expected


def test_text_has_the_same_cells_in_line(results):
    table = report(results.folder, "text").split("Unlearning, with")[1].split("\n\n")[0]
    lines = table.splitlines()[1:]
    expected = " ".join(cell for row in markdown_table(results.folder) for cell in row)
    assert " ".join(lines).split() == expected.split()
    assert len({len(line) for line in lines}) == 1


def test_latex_keeps_names_as_text(results):
    text = report(results.folder, "latex").split("Unlearning, with")[1]
    text = re.sub(r"\\(allowbreak|penalty200)\{\}", "", text)
    assert r"x\_y\textbar{}\textbackslash{}input\{z\}\&\textless{}b\textgreater{} odds" in text
    assert "=é ?[2J\\# parity" in text
    assert "\n{a\\textbar{}b\\_\\$c} & $" in text
    pieces = re.findall(r"l\*\{(\d+)\}.*?\n(.*?)\\end\{tabular\}", text, re.DOTALL)
    assert len(pieces) > 1 and sum(int(columns) for columns, _ in pieces) >= 13
    for columns, body in pieces:
        for line in body.replace("\\hline\n", "").splitlines():
            assert len(re.findall(r"(?<!\\)&", line)) == int(columns)
            assert not re.search(r"(?<!\\)[%#_]", line)


def test_csv_keeps_labels_as_text(results):
    rows = list(csv.DictReader(io.StringIO(report(results.folder, "csv"))))
    for label, arm in zip(["a|b_$c", "'=1+1 \\x{%"], ARMS, strict=True):
        means = {row["metric"]: row["mean"] for row in rows if row["arm"] == label}
        for name in ("forget_accuracy", "membership_auc", "worst_drop_retrained", "cost"):
            expected = results.runs[name][results.runs.arm == arm].mean()
            assert float(means[name]) == pytest.approx(expected)


def test_a_mean_over_fewer_seeds_says_so(results, tmp_path):
    assert "fewer seeds" not in report(results.folder, "markdown")
    shutil.copytree(results.folder, tmp_path / "out")
    with h5py.File(tmp_path / "out" / "runs" / results.runs.run[0] / "run.h5", "r+") as file:
        file["summary/retained_accuracy_original"][0] = file["summary/cost"][0] = np.nan
    assert re.search(r"Over fewer seeds.*: retained, cost\.", report(tmp_path / "out", "markdown"))


def test_arms_with_other_references_get_their_own_rows(tmp_path):
    # With whole batches there is no noise, and the original is right on both rows.
    requests = {"one": {"samples": 3}, "other": {"samples": 20}}
    study = study_in(tmp_path, {}, compare={"forget": labelled(requests)}, seeds=1)
    results = run(tmp_path / "out", study | {"train": {"rounds": 30, "batch": "all", "lr": 1}})
    assert list(results.runs.forget_accuracy_original) == [1, 1]
    references = ["(original)", "(retrained)", "(noise floor)"]
    labels = [row[0] for row in markdown_table(results.folder)]
    assert labels == ["arm", "one", *references, "other", *references]
