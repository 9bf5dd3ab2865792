"""The commands of the README and the walk-through run as they are written."""

import gzip
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, ROOT, Results, environment

# The first is what runs this file, and the others have tests that set up what they need.
RUN_ELSEWHERE = ("jobs/test.sh", "pip install .", "sbatch ")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def write_images(folder):
    """A small stand-in for Fashion-MNIST."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    patterns = random.integers(0, 128, (10, 28, 28))
    for split, rows in (("train", 3000), ("t10k", 500)):
        labels = random.integers(0, 10, rows)
        images = patterns[labels] + random.integers(0, 128, (rows, 28, 28))
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
            content = gzip.compress(header + array.astype(np.uint8).tobytes(), 1)
            (folder / f"{split}-{name}-ubyte.gz").write_bytes(content)


@pytest.fixture
def checkout(tmp_path):
    """Runs a script in a copy of the checkout that is already built, so its cmake does nothing."""
    for folder in ("jobs", "benchmarks/studies"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for link, target in (("build/fedtrial", PROGRAM), ("bin/cmake", shutil.which("true"))):
        (tmp_path / link).parent.mkdir()
        (tmp_path / link).symlink_to(Path(target).resolve())
    write_images(tmp_path / "data" / "fashion-mnist")
    variables = environment(FEDTRIAL_DATA=str(tmp_path / "data"), PYTHONPATH=str(ROOT / "analysis"))
    variables["PATH"] = f"{tmp_path / 'bin'}:{Path(sys.executable).parent}:{variables['PATH']}"

    def run(*command):
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=500,
            check=False,
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
        return done.stdout

    return run


def test_readme(checkout, tmp_path):
    (study,) = blocks("README.md", "yaml")
    assert all(
        line in (ROOT / "benchmarks/studies/quickstart.yaml").read_text()
        for line in study.splitlines()
    )
    # The user's own study is the one shown; both are cut short.
    (tmp_path / "study.yaml").write_text(study.replace("seeds: 8", "seeds: 2").replace("30", "2"))
    shorter = "jobs/quickstart.sh --set seeds=2 --set train.rounds=2"
    for line in "".join(blocks("README.md", "sh")).splitlines():
        if not line.startswith(RUN_ELSEWHERE):
            checkout("bash", "-ec", line.replace("jobs/quickstart.sh", shorter))
    quickstart, own = (Results(tmp_path / "results" / name) for name in ("quickstart", "study"))
    assert len(quickstart.runs) == 8
    assert quickstart.bits() == own.bits()
    assert list((tmp_path / "results").glob("*/report.html"))


def test_walkthrough(checkout, tmp_path):
    page = "docs/walkthrough.md"
    printed = "".join(checkout("bash", "-ec", block) for block in blocks(page, "sh"))
    printed += "".join(checkout(sys.executable, "-c", block) for block in blocks(page, "python"))
    for expected in ("Paired difference", "0 faults", "(noise floor)", "payment_threshold"):
        assert expected in printed
    assert len(Results(tmp_path / "results" / "first").runs) == 20
    for made in ("first.tex", "first.pdf", "results/first/report.html"):
        assert (tmp_path / made).stat().st_size > 0


def test_python(checkout, tmp_path):
    printed = checkout(sys.executable, "-c", blocks("docs/python.md", "python")[0])
    assert "Momentum gives the same bits" in printed
    assert len(Results(tmp_path / "results" / "momentum").runs) == 16


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(p.relative_to(ROOT) for p in ROOT.glob("docs/*.md"))], ids=str
)
def test_links_lead_somewhere(page):
    source = ROOT / page
    prose = re.sub(r"^```.*?^```", "", source.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = source.parent / path if path else source
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{path}#{anchor}"
