"""Puts a study's verdicts, tables and figures on one page that needs no other file."""

import base64
import io
import warnings
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

import matplotlib as mpl

from fedtrial.atomic import replacing
from fedtrial.errors import InputError
from fedtrial.figures import _reported
from fedtrial.figures.canvas import Figure
from fedtrial.figures.grid import MAX_PANELS
from fedtrial.figures.panels import MAX_ARMS, NothingToDrawError
from fedtrial.report.blocks import details, findings, table
from fedtrial.report.tables import blocks_of, diverged_runs
from fedtrial.results.study import Results

PIXELS_PER_INCH = 132


def write_report(results: Results, path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: name a file that ends in .html")
    notes = []
    drawn = results
    if len(results.settings) > MAX_PANELS or len(results.arms) > MAX_ARMS:
        drawn = results.select(settings=results.settings[:MAX_PANELS], arms=results.arms[:MAX_ARMS])
        notes.append(
            f"The figures show only the first {_size(drawn, seeds=False)}. "
            "In Python, results.select chooses others."
        )
    blocks, diverged = blocks_of(results), diverged_runs(results)
    sections = {"Results": details(blocks), "Diverged runs": table(diverged) if diverged else ""}
    sections = {title: body for title, body in sections.items() if body} | dict(_figures(drawn))
    template = files("fedtrial.report").joinpath("page.html").read_text(encoding="utf-8")
    page = Template(template).substitute(
        title=escape(results.name or results.folder.resolve().name),
        size=_size(results),
        findings=findings(blocks),
        notes="".join(f'<p class="note">{escape(note)}</p>\n' for note in notes),
        links="".join(f'<a href="#s{i}">{escape(title)}</a>\n' for i, title in enumerate(sections)),
        sections="".join(
            f'<section id="s{i}">\n<h2>{escape(title)}</h2>\n{body}\n</section>\n'
            for i, (title, body) in enumerate(sections.items())
        ),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _size(results: Results, seeds: bool = True) -> str:
    counts = {"setting": len(results.settings), "arm": len(results.arms)}
    if seeds:
        counts["seed"] = results.runs["seed"].nunique()
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def _figures(results: Results) -> Iterator[tuple[str, str]]:
    # Text stays text in the SVG, so the browser finds the letters that Matplotlib's font lacks.
    with warnings.catch_warnings(), mpl.rc_context():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        mpl.rcdefaults()
        mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fedtrial"})
        for draw in _reported(results):
            try:
                figure = draw(results)
            except NothingToDrawError:
                continue
            yield figure.title, _embed(figure)


def _embed(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return (
        f"<figure><figcaption>{escape(figure.caption)}</figcaption>\n"
        f'<img alt="{escape(figure.title)}" width="{figure.get_figwidth() * PIXELS_PER_INCH:.0f}"'
        f' src="data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"></figure>'
    )
