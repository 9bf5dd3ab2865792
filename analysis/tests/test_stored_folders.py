"""A stored folder reports, verifies and loads whole, whatever becomes of its components."""

import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import program
import pytest

import fedtrial

FORMATS = program.ROOT / "tests" / "formats"


def contents(folder):
    """Every table, and every model of every run."""
    results = fedtrial.load(folder)
    last_rounds = results.rounds.groupby("run", observed=True)["round"].max()
    models = {
        (run, number): results.weights(run, number)
        for run, last in last_rounds.items()
        for number in range(last + 1)
    }
    return results.tables, models


def assert_whole(folder, before, report, *flags):
    (folder / "results.h5").unlink()
    assert program.fedtrial("report", folder).stdout == report
    said = program.fedtrial("verify", folder, *flags).stdout
    assert ", 0 faults" in said
    tables, models = contents(folder)
    assert tables.keys() == before[0].keys()
    for name, table in before[0].items():
        pd.testing.assert_frame_equal(tables[name], table)
    assert models
    np.testing.assert_equal(models, before[1])
    return said


def raise_revision(monkeypatch, copy, symbol):
    """Puts in use a copy of the program in which one component's revision is one higher."""

    def output(*words):
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    shutil.copy(program.PROGRAM, copy)
    component = int(re.search(rf"^(\w+) \w {symbol}$", output("nm", copy), re.M)[1], 16)
    address = component + 3 * struct.calcsize("P")  # after name, summary and paper
    span = [f"--start-address={address}", f"--stop-address={address + 4}"]
    offset = int(re.search(r"File Offset: (\w+)", output("objdump", "-DFz", *span, copy))[1], 16)
    image = bytearray(copy.read_bytes())
    struct.pack_into("i", image, offset, struct.unpack_from("i", image, offset)[0] + 1)
    copy.write_bytes(image)
    monkeypatch.setattr(program, "PROGRAM", str(copy))


@pytest.mark.filterwarnings("ignore:.*runs have not finished")
@pytest.mark.parametrize(
    ("study", "symbol", "suite_table"),
    [
        ("scaffold", "ft_scaffold", None),
        ("unlearning", "ft_reset", None),
        ("privacy", "ft_dp_sgd", "privacy"),
        ("incentives", "ft_dense", None),
    ],
)
def test_a_released_folder_after_a_revision(tmp_path, monkeypatch, study, symbol, suite_table):
    folder = Path(shutil.copytree(FORMATS / "version-1" / study, tmp_path / study))
    released = contents(folder)
    report = program.fedtrial("report", folder).stdout
    before = contents(folder)
    # Python derives the other tables for a released file, and test_version_1.py checks those.
    for name in {"runs", "rounds", "clients", "comparisons", suite_table or "runs"}:
        table = released[0][name]
        pd.testing.assert_frame_equal(before[0][name][table.columns], table)
    assert suite_table is None or len(before[0][suite_table]) > 0

    raise_revision(monkeypatch, tmp_path / "fedtrial", symbol)
    assert_whole(folder, before, report)

    run = folder / "runs" / before[0]["runs"].run[0]
    assert "mathematics has changed" in program.fedtrial("verify", run).stdout
    flags = ["--from", 2, "--out", tmp_path / "again"]
    said = program.fedtrial("replay", run, *flags, status=2).stderr
    assert f"then all 0, now {symbol[3:].replace('_', '-')} 1" in said
    stored = {path: path.read_bytes() for path in run.glob("*.h5")}
    program.fedtrial("run", folder / "study.yaml")
    assert run.name not in set(fedtrial.load(folder).runs.run)
    assert {path: path.read_bytes() for path in run.glob("*.h5")} == stored


def test_a_run_of_a_raised_revision_replays_only_with_it(tmp_path, monkeypatch):
    with monkeypatch.context() as raised:
        raise_revision(raised, tmp_path / "fedtrial", "ft_scaffold")
        stored = program.run(tmp_path / "out", {**program.SMALL, "method": "scaffold"})
        replay = ["replay", stored.run_folder(), "--from", 0, "--out", tmp_path / "again"]
        program.fedtrial(*replay)
    assert program.Results(tmp_path / "again").row().model_digest == stored.row().model_digest
    assert "then scaffold 1, now all 0" in program.fedtrial(*replay, status=2).stderr


PLUGIN = """\
#include <fedtrial/plugin.h>
typedef struct { const char *path; } options;
static const ft_option table[] = {FT_OPTION(options, path, FT_PATH, "", NULL, "a file"), {0}};
static void train(ft_client *client) { ft_train(client, client->step); }
static const ft_method method = {
    .component = {.name = "mine", .summary = "a test", .revision = REVISION, .options = table,
                  .options_size = sizeof(options)},
    .train = train};
FT_PLUGIN(plugin) { ft_plugin_add_method(plugin, &method); }
"""


def build_plugin(path, revision):
    flags = ["-shared", "-fPIC", f"-I{program.ROOT}/include", f"-DREVISION={revision}"]
    subprocess.run(["cc", *flags, "-o", path, "-xc", "-"], input=PLUGIN, text=True, check=True)
    return f"--plugin={path}"


def test_a_folder_outlives_its_plug_in(tmp_path):
    first, second = (build_plugin(tmp_path / f"{n}.so", n) for n in (1, 2))
    folder = tmp_path / "out"
    study = {**program.SMALL, "method": "mine", "attack": {"noise": 1}, "mechanism": "payments"}
    run = program.run(folder, study, first).run_folder()
    before, report = contents(folder), program.fedtrial("report", folder).stdout
    replay = ["replay", run, "--from", 1, "--out", tmp_path / "again"]
    for flags, reason in (([], "came from a plug-in"), ([second], "another build of its plug-in")):
        assert reason in assert_whole(folder, before, report, *flags)
        assert reason in program.fedtrial(*replay, *flags, status=2).stderr
    assert program.run(folder, study, second).row().run != run.name and run.exists()


def test_a_change_in_a_plug_ins_file_is_noticed(tmp_path):
    plugin, path = build_plugin(tmp_path / "mine.so", 0), tmp_path / "input.txt"
    path.write_text("1")
    study = {**program.SMALL, "method": {"name": "mine", "path": str(path)}}
    run = program.run(tmp_path / "out", study, plugin).run_folder()
    for text, warnings in (("1", 0), ("2", 1)):
        path.write_text(text)
        said = program.fedtrial("replay", run, "--from", 2, "--out", tmp_path / text, plugin).stderr
        assert said.count("`path` names has changed") == warnings


def test_a_moved_branch_finds_its_parents_models(tmp_path):
    project = Path(shutil.copytree(FORMATS / "released-project", tmp_path / "moved"))
    branch, parent = (fedtrial.load(project / name) for name in ("branch", "attacked"))
    np.testing.assert_equal(
        branch.weights(branch.runs.run[0], 1), parent.weights(parent.runs.run[0], 1)
    )
