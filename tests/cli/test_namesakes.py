"""A plug-in whose name a later release builds in keeps working, and no run changes sides."""

import subprocess
import sys

import pytest
from program import ROOT, SMALL, Results, fedtrial, run, unpack_released_plugins, write_study

STUDY = {**SMALL, "seeds": 1, "method": {"name": "fedavgm", "beta": 0.5}}
IN_PYTHON = """
from dataclasses import dataclass
import fedtrial

@dataclass
class Fedavgm(fedtrial.Method):
    beta: float = 0.9

    def combine(self, server):
        server.model += self.beta * server.update
"""


def compile_plugin(source, include):
    path = source.with_suffix(".so")
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{include}", "-o", path, source], check=True)
    return f"--plugin={path}"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    unpack_released_plugins(folder)
    return folder


@pytest.fixture(scope="module")
def plugin(released):
    """The released example, with its step halved so that its results differ from the built-in's."""
    source = released / "examples/plugin/fedavgm.c"
    source.write_text(source.read_text().replace("(w, 1, w, 1, v", "(w, 1, w, 0.5F, v"))
    return compile_plugin(source, released / "include")


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    return run(tmp_path_factory.mktemp("built-in") / "out", STUDY)


@pytest.fixture(scope="module")
def own(plugin, tmp_path_factory):
    return run(tmp_path_factory.mktemp("own") / "out", STUDY, plugin)


def test_the_plugin_wins_and_the_built_in_can_be_asked_for(plugin, own, built_in, tmp_path):
    arms = [{"fedavgm": 0.5, "label": "own"}, {"fedavgm": 0.5, "plugin": "none", "label": "theirs"}]
    arms.append({**arms[1], "server_lr": 0.5, "label": "halved"})
    both = run(tmp_path / "out", {**SMALL, "seeds": 1, "compare": {"method": arms}}, plugin)
    assert both.row("own").run == own.row().run and both.row("theirs").run == built_in.row().run
    assert both.row("halved").model_digest == own.row().model_digest != built_in.row().model_digest
    verdict = fedtrial("verify", both.folder).stdout
    assert "0 faults" in verdict and "No rounds of 1 run were computed again" in verdict


def test_a_stored_run_keeps_its_component(plugin, own, built_in, tmp_path):
    for index, stored in enumerate((own, built_in)):
        verdict = fedtrial("verify", stored.folder, plugin).stdout
        assert "0 faults" in verdict and "No rounds" not in verdict
        source = stored
        for start in (1, 2):  # a replay, and a replay of that
            out = tmp_path / f"{index}-{start}"
            fedtrial("replay", source.run_folder(), "--from", start, "--out", out, plugin)
            source = Results(out)
            assert source.row().model_digest == stored.row().model_digest
    words = ["replay", own.run_folder(), "--from", 2, "--out", tmp_path / "without"]
    assert "came from a plug-in with digest" in fedtrial(*words, status=2).stderr


@pytest.mark.parametrize("starts_with_plugin", [True, False])
def test_a_stopped_study_does_not_change_sides(plugin, own, built_in, tmp_path, starts_with_plugin):
    study = {**SMALL, "seeds": 1, "compare": {"method": [STUDY["method"]]}}
    words = ["run", write_study(tmp_path / "study.yaml", study), "--out", tmp_path / "out"]
    first, other = ([plugin], []) if starts_with_plugin else ([], [plugin])
    fedtrial(*words, *first, "--time-limit", 0, status=75)
    for command in (words, ["run", tmp_path / "out" / "study.yaml"]):
        assert "and it now means" in fedtrial(*command, *other, status=2).stderr
    fedtrial(*words, *first)
    row, expected = Results(tmp_path / "out").row(), own if starts_with_plugin else built_in
    assert row.resumed_from == 1 and row.model_digest == expected.row().model_digest
    fedtrial(*words, plugin, "--set", "method.plugin=none")
    assert Results(tmp_path / "out").row().run == built_in.row().run


def test_a_python_class_wins_too(built_in, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "analysis"))
    monkeypatch.setenv("FEDTRIAL_PYTHON", sys.executable)
    (tmp_path / "mine.py").write_text(IN_PYTHON)
    plugin = f"--plugin={tmp_path / 'mine.py'}"
    mine = run(tmp_path / "out", STUDY, plugin)
    assert mine.row().model_digest != built_in.row().model_digest
    assert "0 faults" in fedtrial("verify", built_in.folder, plugin).stdout
    assert "came from a plug-in" in fedtrial("verify", mine.folder).stdout


def test_there_must_be_a_built_in_to_ask_for(tmp_path):
    path = write_study(tmp_path / "s.yaml", {**SMALL, "method": {"name": "mine", "plugin": "none"}})
    assert "no method 'mine' is built in" in fedtrial("plan", path, status=2).stderr


@pytest.mark.parametrize(
    ("key", "example", "name", "keys"),
    [
        ("aggregate", "clamp", "geometric-median", {}),
        ("unlearn", "shrink", "puf", {"forget": {"client": 1, "round": 3, "audited": False}}),
    ],
)
def test_so_does_every_kind_of_component(released, tmp_path, key, example, name, keys):
    source = released / f"examples/plugin/{example}.c"
    source.write_text(source.read_text().replace(f'"{example}"', f'"{name}"'))
    plugin, study = compile_plugin(source, released / "include"), SMALL | keys | {"seeds": 1}
    own = run(tmp_path / "own", study | {key: name}, plugin)
    built_in = run(tmp_path / "built-in", study | {key: name})
    assert own.row().model_digest != built_in.row().model_digest
    for stored, other in ((own, []), (built_in, [plugin])):
        verdict = fedtrial("verify", stored.folder, plugin).stdout
        assert "0 faults" in verdict and "No rounds" not in verdict
        refusal = fedtrial("run", f"{stored.folder}.yaml", "--out", stored.folder, *other, status=2)
        assert "and it now means" in refusal.stderr
