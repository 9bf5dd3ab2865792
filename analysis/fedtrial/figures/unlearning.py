"""What unlearning forgot, what it cost, and whom it harmed."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fedtrial.errors import InputError
from fedtrial.figures.canvas import GREY, Figure
from fedtrial.figures.grid import Frame
from fedtrial.figures.panels import (
    HOLLOW,
    MAX_POINTS,
    arm_legend,
    by_arm,
    by_setting,
    finite_rows,
    look,
    require,
    scatter_seeds,
    spaced,
)
from fedtrial.metrics import describe
from fedtrial.results.study import Results

REFERENCES: dict[str, Any] = {"original": ":", "retrained": "-"}
NOISE: dict[str, Any] = {"color": GREY, "alpha": 0.2, "linewidth": 0}


def forgetting_against_cost(results: Results, metric: str = "forget_accuracy") -> Figure:
    """Any column of `results.runs` that has an original, a retrained and a noise value."""
    columns = [f"{metric}_{suffix}" for suffix in (*REFERENCES, "noise")]
    require(results.runs, "cost", "forget_accuracy_retrained")
    audited = [name for name in results.runs if f"{name}_noise" in results.runs]
    require(results.runs[audited], metric)
    require(results.runs, *columns)
    shown = describe(results, metric)

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        arms = list(by_arm(results, rows))
        for position, own in arms:
            scatter_seeds(axes, position, own["cost"], own[metric] * shown.scale)
        levels = np.array([own[columns].mean() for _, own in arms]) * shown.scale
        reach = max(1, rows["cost"].max())
        axes.set_xlim(-0.08 * reach, 1.08 * reach)
        if np.allclose(levels, levels[0], equal_nan=True):
            _references(axes, axes.get_xlim(), levels[0], GREY)
        else:
            for (position, own), level in zip(arms, levels, strict=True):
                span = own["cost"].mean() + np.array([-0.04, 0.04]) * reach
                _references(axes, span, level, look(position)["color"])
        axes.margins(y=0.08)

    legend = arm_legend(results, linestyle="", **HOLLOW)
    for name, dashes in REFERENCES.items():
        legend[f"({name})"] = Line2D([], [], color=GREY, linestyle=dashes, linewidth=0.9)
    legend["(noise floor)"] = Patch(**NOISE)
    frame = Frame(
        f"{shown.label} against cost",
        "Small marks are seeds, and large marks their means. The aim is the retrained model's "
        "line, at a low cost. The band around that line shows how much two retrainings differ by "
        "chance. Cost is the method's gradients, divided by retraining's up to the departure. "
        "Where the arms' references differ, each arm has short lines of its own."
        + " A ruined model forgets too, so check its accuracy."
        * (metric not in ("accuracy", "retained_accuracy")),
        "Cost (gradients, with retraining as 1)",
        shown.axis,
        legend=legend,
    )
    return by_setting(results, results.runs.dropna(subset=["cost", metric]), frame, draw)


def _references(axes: Axes, span: Any, level: Any, colour: str) -> None:
    *means, noise = level
    for mean, dashes in zip(means, REFERENCES.values(), strict=True):
        axes.plot(span, [mean, mean], color=colour, linestyle=dashes, linewidth=0.9, zorder=1)
    axes.fill_between(span, means[-1] - noise, means[-1] + noise, **NOISE)


def harm_by_client(results: Results, reference: str = "retrained") -> Figure:
    """Each retained client's change in accuracy from the `retrained` or the `original` model."""
    if reference not in REFERENCES:
        raise InputError("the reference is 'retrained' or 'original'")
    column, noise = f"accuracy_change_{reference}", "accuracy_change_noise"
    require(results.clients, column)
    worst: dict[str, Any] = {"marker": "|", "markersize": 11, "markeredgewidth": 1.4, "ls": ""}

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        axes.axvline(0, color=GREY, linewidth=0.7)
        axes.use_sticky_edges = False
        for position, own in by_arm(results, rows):
            seeds = own.groupby("seed")
            ends = 100 * seeds[noise].min().mean(), 100 * seeds[noise].max().mean()
            axes.fill_between(ends, position - 0.5, position + 0.5, **NOISE)
            x = 100 * np.sort(own[column])[spaced(len(own))]
            # Steps of the golden ratio keep neighbours apart.
            y = position + 0.5 * (np.arange(len(x)) * 0.618 % 1 - 0.5)
            axes.plot(x, y, ".", color=look(position)["color"], markersize=4, mew=0, alpha=0.55)
            axes.plot(100 * seeds[column].min().mean(), position, color="black", **worst)

    judged = finite_rows(results.clients, column, noise, "seed")
    caption = (
        "A dot is one retained client on one seed, without test rows of any class that left. The "
        "bar is the worst client, averaged over the seeds. The noise floor runs from the worst "
        "client to the best between two retrainings, averaged likewise."
    )
    if judged.groupby(["setting", "arm"], observed=True).size().max() > MAX_POINTS:
        caption += f" An arm shows at most {MAX_POINTS} dots, at evenly spaced ranks."
    legend: dict[str, Artist] = {
        "worst client": Line2D([], [], color="black", **worst),
        "noise floor": Patch(**NOISE),
    }
    x = f"Change in accuracy from the {reference} model (points)"
    frame = Frame("Harm by client", caption, x, rows=results.arms, legend=legend)
    return by_setting(results, judged, frame, draw)
