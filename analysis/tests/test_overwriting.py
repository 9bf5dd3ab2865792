"""No command writes over what it reads."""

import numpy as np
import program
import pytest

import fedtrial
from fedtrial.cli import main

TABLE = "x,y\n" + "".join(f"{row},{row % 2}\n" for row in range(20))


@pytest.mark.parametrize("out", ["game.yaml", "./game.yaml", "link.yaml"])
def test_solve(tmp_path, out):
    (tmp_path / "game.yaml").write_text("game: honesty\n")
    (tmp_path / "link.yaml").symlink_to("game.yaml")
    said = program.fedtrial("solve", "game.yaml", "--out", out, cwd=tmp_path, status=2).stderr
    assert "would overwrite the input" in said
    assert (tmp_path / "game.yaml").read_text() == "game: honesty\n"


@pytest.mark.parametrize("name", ["study.yaml", "results.h5"])
def test_run(tmp_path, name):
    weights = {"0.weight": np.ones((4, 12), np.float32), "0.bias": np.ones(4, np.float32)}
    fedtrial.save_weights(tmp_path / "results.h5", weights)
    model = {"name": "logistic"} | ({"weights": name} if name == "results.h5" else {})
    path = tmp_path / (name if name == "study.yaml" else "mine.yaml")
    program.write_study(path, {**program.SMALL, "model": model})
    before = (tmp_path / name).read_bytes()
    assert name in program.fedtrial("run", path, "--out", tmp_path, status=2).stderr
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    "words",
    [
        "csv adult.data --label y --out adult.data",
        "csv adult.data --label y --test adult.test --out adult.test",
        "adult . --out adult.test",
    ],
)
def test_import(tmp_path, monkeypatch, capsys, words):
    monkeypatch.chdir(tmp_path)
    for name in ("adult.data", "adult.test"):
        (tmp_path / name).write_text(TABLE)
    assert main(["import", *words.split()]) == 2
    assert "would overwrite the input" in capsys.readouterr().err
    assert {path.read_text() for path in tmp_path.iterdir()} == {TABLE}
