"""Reports as pdflatex sets them, and as Chromium lays them out."""

import json
import os
import re
import shutil
import subprocess

import hospitals
import program
import pytest
from reading import Page

import fedtrial
from fedtrial.cli import main

LONG = "a_very_long_label(with=many,options=0.001)" + "W" * 30 + " and some more words"
LABELS = ["μ=0.01 é ą 日本", LONG, '$\\evil{#&%} ^~<|>` -- "x"']


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}")


def studies(folder):
    methods = ["fedavg", "local", "ditto"]
    arms = [{"label": label, "method": x} for label, x in zip(LABELS, methods, strict=True)]
    small = program.SMALL | {"seeds": 3}
    return {
        "hospitals": hospitals.study(folder, name=f"Σ {LONG}", compare={"arms": arms})
        | {"evaluate": {"target": 0.7}},
        "many": small
        | {"seeds": 2, "model": "logistic", "sweep": {"train.lr": [0.1, 1e30]}}
        | {"compare": {"train.replicate": list(range(45))}},
        "unlearning": small
        | {"forget": {"client": 1}, "audit": {"name": "u-lira", "shadows": 4}}
        | {"compare": {"unlearn": ["retrain", "pga"]}},
        "privacy": small | {"privacy": {"epsilon": 2}, "compare": {"method": ["fedavg", "mfpg"]}},
        "incentives": small
        | {"attack": {"name": "noise", "lambda": 0.5}, "train": {"rounds": 3, "steps": 1}}
        | {"mechanism": {"name": "payments", "penalty": 0.25}}
        | {"compare": {"attack.strength": [0, 0.001, 30, 1e30]}},
    }


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typeset")
    return {name: program.run(folder / name, x).folder for name, x in studies(folder).items()}


def report(folder, *flags):
    return program.fedtrial("report", folder, *flags).stdout


def assert_typesets(folder, body, options="", packages=""):
    text = rf"\documentclass[{options}]{{article}}{packages}\begin{{document}}x" + f"\n\n{body}"
    (folder / "t.tex").write_text(text + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "t"]
    env = os.environ | {"TEXMFVAR": str(folder)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    log = (folder / "t.log").read_text(errors="replace")
    assert done.returncode == 0, log[-1500:]
    assert not re.findall("(?:Overfull|Missing character|Float too large).*", log)


@needs("pdflatex")
def test_every_suites_latex_compiles_and_fits(folders, tmp_path):
    assert_typesets(tmp_path, "".join(report(x, "--format=latex") for x in folders.values()))


@needs("pdflatex")
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_a_papers_table_fits_one_column_or_two(folders, tmp_path, layout):
    tables = [report(folder, "--format=paper") for folder in folders.values()]
    metrics = "--metrics=accuracy,client_mean,client_tail,auc,macro_f1,loss,jain"
    tables.append(report(folders["hospitals"], "--format=paper", metrics))
    assert r"\begin{table}" in tables[3] and r"\begin{table*}" in tables[-1]
    assert_typesets(tmp_path, r"\clearpage ".join(tables), layout, r"\usepackage{booktabs}")


@needs("pdflatex")
def test_any_letter_compiles(tmp_path):
    letters = [*range(0x21, 0x180), *range(0x370, 0x410), *range(0x2010, 0x2028), 0x2264, 0x1F600]
    text = "".join(chr(code) for code in letters if chr(code).isprintable())
    arms = [{"label": text[i::12], "train.replicate": i} for i in range(12)]
    program.run(tmp_path / "out", program.SMALL | {"seeds": 2, "compare": {"arms": arms}})
    assert_typesets(tmp_path, report(tmp_path / "out", "--format=latex"))


def test_the_best_and_those_not_clearly_worse_are_bold(tmp_path):
    arms = [
        {"label": "slow", "train.lr": 1e-4},
        {"label": "a"},
        {"label": "b", "train.replicate": 1},
    ]
    study = program.SMALL | {"name": "Rates & more", "seeds": 8, "compare": {"arms": arms}}
    stored = program.run(tmp_path / "out", study)
    text = report(stored.folder, "--format=paper", "--metrics=loss, client-mean")
    for arm, own in stored.runs.groupby("arm"):
        cells = [
            rf"{own.loss.mean():.4f}\ ({own.loss.std():.4f})",
            rf"{100 * own.client_mean.mean():.2f}\ ({100 * own.client_mean.std():.2f})",
        ]
        cells = [f"${cell}$" if arm == "slow" else rf"$\mathbf{{{cell}}}$" for cell in cells]
        assert " & ".join([f"{{{arm}}}", *cells]) in text
    assert r"\label{tab:rates---more}" in text and r"Rates \& more. Mean (standard" in text
    refused = program.fedtrial("report", stored.folder, "--format=paper", "--metrics=los", status=2)
    assert "did you mean 'loss'?" in refused.stderr


def test_every_format_shows_the_same_numbers(folders):
    def numbers(text):
        return set(re.findall(r"[-+]?\d+\.\d\d+(?:e[-+]\d+)?", text))

    for name in ("unlearning", "privacy", "incentives"):
        text, markdown, latex = (
            numbers(report(folders[name], "--format", x)) for x in ("text", "markdown", "latex")
        )
        assert text == markdown == latex
        assert len(text) > 10 and text <= numbers(" ".join(Page(folders[name]).texts))


def test_the_page_opens_with_its_findings_and_names_the_clients(folders):
    page, results = Page(folders["hospitals"]), fedtrial.load(folders["hospitals"])
    opening = page.texts[: page.texts.index("Results")]
    verdicts = [text for text in results.tables["verdicts"].verdict if text]
    assert len(verdicts) == 2 and len(results.notes) > 0
    assert {*verdicts, *(f"Caution: {note}" for note in results.notes)} <= set(opening)
    assert set(hospitals.NAMES) <= {row[0] for row in page.rows}
    assert set(hospitals.NAMES) <= page.figures["Accuracy by client"]


# Each page lies in a frame of the width to be tried, since a window cannot be as narrow as a phone.
PROBE = """<script>onload = () => {
  const faults = [];
  for (const frame of document.querySelectorAll("iframe")) {
    const page = frame.contentDocument, width = page.documentElement.clientWidth;
    page.querySelectorAll("details").forEach(each => each.open = true);
    const all = page.querySelectorAll("body *");
    if (all.length < 50 || Math.abs(width - frame.width) > 20) faults.push(frame.src);
    for (const each of all)
      if (each.getBoundingClientRect().right > width || each.scrollWidth > each.clientWidth + 1)
        faults.push(`${frame.src} at ${frame.width}: ${each.outerHTML.slice(0, 80)}`);
  }
  document.body.textContent = JSON.stringify(faults);
}</script>"""


@needs("chromium")
def test_no_page_is_cut_off_on_a_desk_or_a_phone(folders, tmp_path):
    frames = ""
    for name in ("hospitals", "unlearning", "privacy", "incentives"):
        assert main(["report", str(folders[name]), "--out", str(tmp_path / f"{name}.html")]) == 0
        frames += "".join(f'<iframe src="{name}.html" width={x}></iframe>' for x in (1200, 400))
    (tmp_path / "probe.html").write_text(f"<!DOCTYPE html>{PROBE}<body>{frames}</body>")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    command = ["chromium", *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]) == []
