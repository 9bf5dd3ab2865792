"""The commands of the README and the tutorials run as they are written, on smaller studies."""

import gzip
import itertools
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from heart_files import write_heart_files
from program import PROGRAM, ROOT, Results, environment, fedtrial, write_study

# The first is what runs this file, and the others have tests that set up what they need.
RUN_ELSEWHERE = ("jobs/test.sh", "python3 -m venv ", "pip install .", "sbatch ")

# `fetch` accepts only the real files. This gives it the checksums of the generated ones, which
# are already in place, and an address that cannot lead off this machine.
FETCH_GENERATED = """
import dataclasses, hashlib, pathlib, sys
from fedtrial import cli, fetch
files = pathlib.Path("data/heart-disease").iterdir()
md5s = {file.name: hashlib.md5(file.read_bytes()).hexdigest() for file in files}
source = fetch.SOURCES["heart-disease"]
assert md5s.keys() == source.md5s.keys()
fetch.SOURCES["heart-disease"] = dataclasses.replace(source, address="none:", md5s=md5s)
sys.exit(cli.main())
"""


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
    links = {"build/fedtrial": PROGRAM, "bin/fedtrial": PROGRAM, "bin/cmake": shutil.which("true")}
    for link, target in links.items():
        (tmp_path / link).parent.mkdir(exist_ok=True)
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


def follow(checkout, page, changes):
    """Runs a page's snippets in order, with some text replaced, and returns what they print."""
    text = (ROOT / page).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    snippets = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S)
    printed = ""
    for language, group in itertools.groupby(snippets, key=lambda snippet: snippet[0]):
        lines = "".join(code for _, code in group).splitlines()
        script = "\n".join(line for line in lines if not line.startswith(RUN_ELSEWHERE))
        runner = ("bash", "-ec") if language == "sh" else (sys.executable, "-c")
        printed += checkout(*runner, script)
    # The figures differ on generated data, but the titles of the tables must be those shown.
    for title in re.findall(r"^[A-Z].*:$", "".join(blocks(page, "text")), re.M):
        assert title in printed
    return printed


@pytest.fixture
def fetch_generated(tmp_path):
    """Puts generated hospitals in place, and returns the change that makes `fetch` accept them."""
    write_heart_files(tmp_path / "data" / "heart-disease")
    (tmp_path / "fetch_generated.py").write_text(FETCH_GENERATED)
    return {"python -m fedtrial fetch": "python fetch_generated.py fetch"}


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


def test_hospitals_tutorial(checkout, fetch_generated, tmp_path):
    smaller = {"seeds: 10": "seeds: 2", "seeds: 5": "seeds: 1", "rounds: 15": "rounds: 2"}
    smaller["[0.001, 0.01, 0.1]"] = "[0.1]"
    printed = follow(checkout, "docs/tutorial-hospitals.md", fetch_generated | smaller)
    for expected in ("15 features, 2 classes, 4 clients", "lambda", "0 faults", "(noise floor)"):
        assert expected in printed
    assert r"{} & {Mean AUC} & {Tail AUC}" in (tmp_path / "table.tex").read_text()
    folder = tmp_path / "results" / "hospitals-auc"
    for made in (tmp_path / "hospitals.pdf", folder / "report.html", folder / "tables/runs.csv"):
        assert made.stat().st_size > 0
    checkout("fedtrial", "run", "hospitals.yaml", "--set", "seeds=3")
    assert len(Results(tmp_path / "results" / "hospitals").runs) == 12


def test_method_tutorial(checkout, tmp_path):
    smaller = {'"limit": 6000': '"limit": 3000', '"clients": 30': '"clients": 6'}
    smaller |= {'"rounds": 40': '"rounds": 2', '["seeds"] = 8': '["seeds"] = 2'}
    smaller |= dict.fromkeys(
        ["[0.01, 0.03, 0.1, 0.3]", "[0.3, 0.6, 0.9]", "[0.01, 0.1, 1]"], "[0.1]"
    )
    printed = follow(checkout, "docs/tutorial-method.md", smaller)
    assert blocks("docs/tutorial-method.md", "text")[0] in printed
    assert Results(tmp_path / "results" / "same").runs.model_digest.nunique() == 1
    runs = Results(tmp_path / "results" / "memory").runs
    assert len(runs) == runs.model_digest.nunique() == 12
    for made in ("memory.pdf", "memory.tex"):
        assert (tmp_path / made).stat().st_size > 0


def test_unlearning_guide(checkout, tmp_path):
    page = "docs/unlearning.md"
    study, requests = blocks(page, "yaml")
    study = study.replace("seeds: 10", "seeds: 2").replace("limit: 5000", "limit: 1000")
    (tmp_path / "leave.yaml").write_text(study)
    printed = checkout("bash", "-ec", blocks(page, "sh")[0])
    drawing, costs = blocks(page, "python")
    checkout(sys.executable, "-c", drawing)
    assert checkout(sys.executable, "-c", costs).count("federaser") == 2
    assert (tmp_path / "unlearning.png").stat().st_size > 0
    kept = re.sub(r"^(backdoor|forget): .*\n", "", study, flags=re.M)
    (tmp_path / "leave.yaml").write_text(kept + requests)
    printed += checkout("bash", "-ec", blocks(page, "sh")[0])
    for shown in blocks(page, "text"):
        assert shown.splitlines()[0] in printed


def test_flamby(checkout, fetch_generated, tmp_path):
    commands = next(b for b in blocks("docs/published.md", "sh") if "flamby-heart" in b)
    for old, new in (fetch_generated | {".yaml": ".yaml --set seeds=1"}).items():
        commands = commands.replace(old, new)
    checkout("bash", "-ec", commands)
    runs = Results(tmp_path / "results" / "flamby-heart").runs
    assert list(runs.status) == ["done"] * 12


@pytest.mark.parametrize(
    ("game", "expected"),
    [
        ("{name: privacy, beta: [1, 4, 16, 64], clients: 16}", "budget"),
        ("{name: honesty, players: 5, lambda: 2}", "payment_threshold"),
    ],
)
def test_a_game_needs_one_line(game, expected, tmp_path):
    assert (
        expected in fedtrial("solve", write_study(tmp_path / "game.yaml", f"game: {game}")).stdout
    )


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
