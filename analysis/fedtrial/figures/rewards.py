"""Whether attacking pays."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fedtrial.errors import InputError
from fedtrial.figures.canvas import GREY, Figure
from fedtrial.figures.grid import MAX_PANELS, Frame, draw_grid
from fedtrial.figures.panels import NothingToDrawError, look
from fedtrial.results.rewards import Curve, find_curves
from fedtrial.results.study import Results

# Of the largest gain: how far below 0 a panel reaches, so that heavy penalties do not hide it.
DEPTH = 2


def reward_against_strength(results: Results, penalties: Sequence[float] | None = None) -> Figure:
    """A panel for each `attack_curve`, with a line for each C. The noisy reply has those run."""
    if penalties is not None and not all(0 <= each < math.inf for each in penalties):
        raise InputError("a penalty is a finite number, and at least 0")
    found = find_curves(results)
    if not found:
        raise NothingToDrawError("no attack has finished beside the same attack at strength 0")
    usable = [(curve, own) for curve in found if (own := curve.penalties(penalties))]
    if not usable:
        raise InputError(
            "the study has none of these penalties; the noisy reply needs runs of each"
        )
    curves, chosen = zip(*usable[:MAX_PANELS], strict=True)
    every = sorted({penalty for own in chosen for penalty in own})
    shade = mpl.colormaps["viridis"]
    styles: dict[float, dict[str, Any]] = {
        penalty: look(i, color=shade(0.85 * i / max(1, len(every) - 1)), linestyle="-", ms=3.5)
        for i, penalty in enumerate(every)
    }

    def draw(axes: Axes, index: int) -> None:
        axes.axhline(0, color=GREY, linewidth=0.7)
        for penalty in chosen[index]:
            gains, style = curves[index].gains(penalty), styles[penalty]
            axes.plot(gains.index, gains["mean"], **style)
            band = gains.index, gains["min"], gains["max"]
            axes.fill_between(*band, color=style["color"], alpha=0.15, linewidth=0)
        top = axes.dataLim.y1
        gain = max(curves[index].gains(penalty)["mean"].max() for penalty in chosen[index])
        if penalties is None and gain > 0 and axes.dataLim.y0 < -DEPTH * top:
            axes.set_ylim(-DEPTH * top, 1.1 * top)

    caption = (
        "The attacker's reward less its reward at strength 0, seed by seed, under each penalty C. "
        "Attacking pays above 0. Lines are means, and bands span the lowest and the highest seed. "
        "A strength at which any seed diverged has no mark. Steep losses may run off a panel."
    )
    if len(usable) > MAX_PANELS:
        caption += f" These are the first {MAX_PANELS} of {len(usable)} attacks."
    legend: dict[str, Artist] = {f"C = {c:g}": Line2D([], [], **styles[c]) for c in every}
    y = "Reward over honesty"
    frame = Frame("Reward against attack strength", caption, "Attack strength", y, legend=legend)
    return draw_grid(frame, _titles(curves), draw)


def _titles(curves: Sequence[Curve]) -> list[str]:
    """The attack's terms, and where those do not tell curves apart, its first run's place."""
    firsts = [curve.runs.iloc[0] for curve in curves]
    terms = [
        f"{run['attack_name']} by {run['attackers']:,.0f}, {run['aggregate_name']}"
        + ("" if curve.is_priced else ", noisy reply")
        for curve, run in zip(curves, firsts, strict=True)
    ]
    titles = []
    for curve, run, text in zip(curves, firsts, terms, strict=True):
        alike = [other for other, own in zip(firsts, terms, strict=True) if own == text]
        parts = [text]
        parts += [run[key] for key in ("setting", "arm") if any(o[key] != run[key] for o in alike)]
        if curve.is_priced and curve.break_even() == math.inf:
            parts.append("no C deters it")
        diverged = curve.runs[curve.runs["status"] == "diverged"]["attack_strength"]
        if len(diverged):
            parts.append(f"diverged at {' '.join(f'{each:g}' for each in sorted(set(diverged)))}")
        titles.append(", ".join(parts))
    return titles
