"""Three kinds of small picture. A bar or a band is the 95% interval of a mean over seeds."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from evidence import interval
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import fedtrial

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#666666", "#e69f00"]
MARKERS = "os^Dv<"
DOTTED = {"color": "#666666", "linestyle": ":", "linewidth": 1}


def runs_of(results: Path, study: str) -> pd.DataFrame:
    """A study's runs, indexed by seed, so that subtracting two arms pairs them."""
    return fedtrial.load(results / study).runs.set_index("seed")


def estimate(label: str, values: pd.Series) -> tuple[float, float]:
    """The mean and half its interval. Settings that share a seed are averaged first."""
    by_seed = values.groupby(level=0).mean()
    if by_seed.empty:
        raise ValueError(f"{label}: the study has no such runs")
    mean, low, high = interval(by_seed) if len(by_seed) > 1 else (by_seed.mean(), np.nan, np.nan)
    print(f"  {label}: {mean:.4g} [{low:.4g}, {high:.4g}]")
    return mean, high - mean


def canvas(height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.6, height))
    return figure, figure.add_axes((0, 0, 1, 1))


def dots(rows: Mapping[str, pd.Series], quantity: str, mark: float | None = None) -> Figure:
    """One row for each name, with the single seeds as pale dots. A dotted line stands at `mark`."""
    figure, axes = canvas(0.2 * len(rows) + 0.15)
    for row, (label, values) in enumerate(rows.items()):
        mean, half = estimate(label, values)
        seeds = values.groupby(level=0).mean()
        axes.plot(seeds, [row] * len(seeds), ".", color=COLOURS[0], alpha=0.25)
        axes.errorbar(mean, row, xerr=half, fmt="o", color=COLOURS[0], capsize=2)
    if mark is not None:
        axes.axvline(mark, **DOTTED)  # type: ignore[arg-type]
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel=quantity, ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x")
    return figure


def lines(
    curves: Mapping[str, Mapping[float, pd.Series]],
    across: str,
    up: str,
    mark: float | None = None,
    **scales: str,
) -> Figure:
    """One line for each name. A curve maps each x to the seeds' values there."""
    figure, axes = canvas(1.4)
    for (label, curve), colour, marker in zip(curves.items(), cycle(COLOURS), cycle(MARKERS)):
        places = sorted(curve)
        means, halves = np.transpose([estimate(f"{label} at {x:g}", curve[x]) for x in places])
        if len(places) > 12:
            axes.plot(places, means, color=colour, label=label)
            axes.fill_between(places, means - halves, means + halves, color=colour, alpha=0.2, lw=0)
        else:
            axes.errorbar(
                places, means, halves, color=colour, marker=marker, capsize=2, label=label
            )
    if mark is not None:
        axes.axhline(mark, **DOTTED)  # type: ignore[arg-type]
    axes.set(xlabel=across, ylabel=up, **scales)
    if scales.get("xscale") == "log":
        axes.set_xticks(places, [f"{x:,.10g}" for x in places])
        axes.minorticks_off()
    axes.grid()
    if len(curves) > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def scatter(
    groups: Mapping[str, tuple[pd.Series, pd.Series]], across: str, up: str, scale: str = ""
) -> Figure:
    """One colour for each name. Dotted lines mark x = y on a log scale, and 0 on a symlog scale."""
    figure, axes = canvas(2)
    for (label, (x, y)), colour, marker in zip(groups.items(), cycle(COLOURS), cycle(MARKERS)):
        print(f"  {label}: {len(x)} marks")
        axes.plot(x, y, marker, color=colour, markersize=4, alpha=0.8, label=label)
    axes.set(xlabel=across, ylabel=up)
    if scale:
        axes.set(xscale=scale, yscale=scale)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
    if scale == "log":
        axes.axline((1, 1), (10, 10), **DOTTED)  # type: ignore[arg-type]
    if scale == "symlog":
        axes.axhline(0, **DOTTED)  # type: ignore[arg-type]
        axes.axvline(0, **DOTTED)  # type: ignore[arg-type]
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def along(values: pd.Series, places: pd.Series) -> dict[float, pd.Series]:
    """A curve from two columns of one table."""
    return {float(x): values[(places == x).to_numpy()] for x in places.unique()}


def exact(curve: Mapping[float, float]) -> dict[float, pd.Series]:
    """A curve of numbers that depend on no seed."""
    return {x: pd.Series([y]) for x, y in curve.items()}
