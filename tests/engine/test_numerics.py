"""The numerics version decides what is computed again, and a report says when it is mixed."""

import shutil
import subprocess
import sys

import h5py
import pytest
from program import ROOT, SMALL, Results, environment, fedtrial, run, table, write_study

PORTABLE, BLAS = ({"FEDTRIAL_KERNELS": name} for name in ("portable", "blas"))
ONE_ARM = {**SMALL, "seeds": 8, "compare": {"method": ["fedavg"]}}
TWO_EQUAL_ARMS = {**ONE_ARM, "compare": {"method": ["fedavg", {"fedprox": 0}]}}
NOTE = "Mixed numerics: "


def stop_after_one_round(tmp_path, study, env=None):
    path, out = write_study(tmp_path / "study.yaml", study), tmp_path / "out"
    fedtrial("run", path, "--out", out, "--time-limit", 0, status=75, env=env)
    return path, out


def words(*arguments):
    return " ".join(fedtrial(*arguments).stdout.split())


def page(folder):
    command = [sys.executable, "-m", "fedtrial", "report", folder]
    subprocess.run(command, env=environment(PYTHONPATH=str(ROOT / "analysis")), check=True)
    return (folder / "report.html").read_text()


def test_equal_methods_do_not_differ_on_other_kernels(tmp_path):
    run(tmp_path / "out", ONE_ARM, env=PORTABLE)
    results = run(tmp_path / "out", TWO_EQUAL_ARMS)
    assert (results.runs.groupby("seed").model_digest.nunique() == 1).all()
    assert set(results.comparisons.mean_diff) == {0}
    assert NOTE not in words("report", results.folder)


def test_every_report_names_mixed_numerics(tmp_path):
    run(tmp_path / "out", ONE_ARM, env=BLAS)
    results = run(tmp_path / "out", TWO_EQUAL_ARMS)
    outside, usual = results.runs.numerics.unique()
    assert outside.startswith(f"{usual} (OpenBLAS ")
    note = f"{NOTE}8 runs with version {outside}; 8 runs with version {usual}."
    for kind in ("text", "markdown", "latex"):
        assert note in words("report", results.folder, "--format", kind).replace("\\", "")
    assert note in page(results.folder)


def test_other_kernels_resume_in_silence_and_are_verified(tmp_path):
    path, out = stop_after_one_round(tmp_path, SMALL, PORTABLE)
    assert "warning" not in fedtrial("run", path, "--out", out).stderr
    results = Results(out)
    jobs = table(results.run_folder() / "run.h5", "provenance")
    assert list(zip(jobs.first_round, jobs.last_round, strict=True)) == [(1, 1), (2, 4)]
    assert jobs.kernels[0] == "portable"
    assert results.row().mixed_builds == (jobs.kernels[1] != "portable")
    with h5py.File(results.run_folder() / "run.h5", "r+") as file:
        file["provenance/commit"][0] = b"other"
        file["rounds/model_digest"][:] = b"0" * 16
    assert "does not match" in fedtrial("verify", out, status=1).stdout


def test_a_released_run_goes_on_with_a_warning_and_a_note(tmp_path):
    out = shutil.copytree(ROOT / "tests/formats/version-1/scaffold", tmp_path / "out")
    assert NOTE not in words("report", out)
    assert "numerics 1 (" in words("verify", out)
    finished = Results(out).row().run
    done = fedtrial("run", out / "study.yaml")
    assert "other arithmetic (numerics 1 (" in done.stderr
    shutil.rmtree(out / "runs" / finished)
    assert f"{NOTE}1 run with version 1 (" in words("report", out)
    assert " then " in Results(out).row().numerics
    assert f"{NOTE}1 run with version 1 (" in page(out)


@pytest.mark.parametrize("noise", ["gradient", "input"])
def test_a_resume_takes_the_stored_solution_of_the_game(tmp_path, noise):
    privacy = {"noise": noise, "radius": 1}
    study = {**SMALL, "method": "mfpg", "game": {"name": "privacy", "beta": 1}, "privacy": privacy}
    path, out = stop_after_one_round(tmp_path, study)
    with h5py.File(next(out.glob("runs/*/rounds-*.h5")), "r+") as file:
        scale, mean = file["solved"][:]
        assert (scale, mean) == (1, round((1 + 5**0.5) / 2 * 2**31) / 2**31)  # m^2 = 1 + m
        file["solved"][1] = 3
    fedtrial("run", path, "--out", out, ranks=2)
    results = Results(out)
    assert set(results.clients.budget) == {2}  # sqrt(1 + 3)
    assert results.row().model_digest != run(tmp_path / "fresh", study).row().model_digest
