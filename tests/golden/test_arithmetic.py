"""Arithmetic that differs among machines stays out of the code that feeds results."""

import shutil
import subprocess

from program import ROOT


def check(root):
    return subprocess.run([root / ".ci/arithmetic.sh"], capture_output=True, text=True, check=False)


def test_the_source_has_none():
    done = check(ROOT)
    assert done.returncode == 0, done.stderr


def test_the_check_finds_calls_and_passes_over_words(tmp_path):
    for folder in (".ci", "src", "include", "examples"):
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / ".ci/arithmetic.sh", tmp_path / ".ci")
    lines = ['ft_exp(sqrt(x)); say("log(x)"); // pow(x)', "tanhf(x);", "long double y;", "gsl_f();"]
    (tmp_path / "src/new.c").write_text("\n".join(lines))
    done = check(tmp_path)
    assert done.returncode == 1
    assert [line.split(":")[1] for line in done.stderr.splitlines()[:-1]] == ["2", "3", "4"]
