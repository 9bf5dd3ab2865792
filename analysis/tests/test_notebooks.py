"""Executes every notebook in a Jupyter kernel."""

import os
from pathlib import Path

import nbformat
import program
import pytest
from nbclient import NotebookClient

ANALYSIS = Path(__file__).parents[1]
NOTEBOOKS = sorted((ANALYSIS / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_draws(path, tmp_path, monkeypatch):
    probe = program.write_study(tmp_path / "probe.yaml", "data: {name: fashion-mnist, limit: 500}")
    if program.fedtrial("plan", probe, status=None).returncode:
        pytest.skip("Fashion-MNIST is not installed")
    monkeypatch.setenv("FEDTRIAL_PROGRAM", program.PROGRAM)
    monkeypatch.setenv("PYTHONPATH", str(ANALYSIS), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    NotebookClient(notebook, kernel_name="python3").execute()
    shown = [output.get("data", {}) for cell in cells for output in cell.outputs]
    assert any("image/png" in each for each in shown)
    summary = next(each["text/html"] for each in shown if "text/html" in each)
    assert "<table" in summary and "Too few seeds" not in summary
