"""How evenly each arm serves the clients."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fedtrial.figures.canvas import GREY, Figure
from fedtrial.figures.grid import Frame
from fedtrial.figures.panels import (
    HOLLOW,
    NothingToDrawError,
    arm_legend,
    by_arm,
    by_setting,
    finite_rows,
    has_values,
    look,
    main_metric,
    require,
    scatter_seeds,
    unlearns,
)
from fedtrial.metrics import describe
from fedtrial.results.study import Results

FEW_CLIENTS = 12
LEAVERS = " Clients that left are counted too."


def client_distribution(results: Results, metric: str | None = None) -> Figure:
    """Any column of `results.clients`; by default accuracy, or in regression the loss."""
    column = metric or main_metric(results)
    require(results.clients, column)
    shown = describe(results, column)

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        arms = list(by_arm(results, rows))
        y = [position for position, _ in arms]
        colours = [look(position)["color"] for position in y]
        levels = [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1]
        cuts = np.array([np.quantile(own[column], levels) for _, own in arms]).T * shown.scale
        for outer, width in enumerate([0.6, 2.2, 6.5]):
            axes.hlines(y, cuts[outer], cuts[-1 - outer], colors=colours, linewidth=width)
        axes.scatter(cuts[3], y, s=14, c="white", edgecolors=colours, linewidths=0.8, zorder=3)

    frame = Frame(
        "Distribution over clients",
        "The clients of all seeds together, in the last round. The dot is the median, the box "
        "holds the middle half, the bar runs from the 10th to the 90th percentile, and the thin "
        "line from the lowest client to the highest." + LEAVERS * unlearns(results),
        f"{shown.client_axis}, by client",
        rows=results.arms,
    )
    return by_setting(results, finite_rows(results.clients, column), frame, draw)


def by_client(results: Results, metric: str | None = None) -> Figure:
    """Any column of `results.clients`, for each of a few clients; by default the verdicts'."""
    column = metric or main_metric(results)
    require(results.clients, column)
    shown, clients = describe(results, column), results.clients
    if clients["client"].nunique() > FEW_CLIENTS:
        raise NothingToDrawError(f"there are over {FEW_CLIENTS} clients; use client_distribution")
    numbers = clients["client"].astype(str)
    names = clients.get("client_name", numbers).astype(str)
    clients = clients.assign(name=names.where(names != "", numbers))
    order = list(clients["name"].unique())
    has_majority = column == "accuracy" and has_values(clients, "majority_accuracy")
    majority: dict[str, Any] = {"marker": "|", "color": GREY, "linestyle": ""}

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        for position, own in by_arm(results, rows):
            seeds = own.groupby("name")[column].agg(["mean", "min", "max"]) * shown.scale
            y = seeds.index.map(order.index) + 0.8 * ((position + 0.5) / len(results.arms) - 0.5)
            style = look(position, linestyle="", markersize=3.5)
            axes.hlines(y, seeds["min"], seeds["max"], color=style["color"], linewidth=0.7)
            axes.plot(seeds["mean"], y, **style)
        if has_majority:
            shares = 100 * rows.groupby("name")["majority_accuracy"].mean()
            axes.plot(shares, shares.index.map(order.index), **majority, markersize=15)

    legend = arm_legend(results, linestyle="")
    if has_majority:
        legend["(majority class)"] = Line2D([], [], **majority, markersize=8)
    frame = Frame(
        f"{shown.of_client} by client",
        "A mark is the mean over seeds, and its line spans the lowest and the highest seed."
        + " A grey bar is the accuracy of always answering the client's most common class."
        * has_majority
        + " A client whose test rows all have one class has no AUC, and so no mark."
        * (column == "auc" and bool(clients["auc"].isna().any()))
        + LEAVERS * unlearns(results),
        shown.client_axis,
        rows=order,
        row_inches=0.1 + 0.06 * min(len(results.arms), 8),
        legend=legend,
    )
    return by_setting(results, clients, frame, draw)


def mean_against_tail(results: Results) -> Figure:
    """Each run's mean accuracy over clients, against that of its lowest tenth."""
    require(results.runs, "client_mean", "client_tail")
    across, up = describe(results, "client_mean"), describe(results, "client_tail")

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        for position, own in by_arm(results, rows):
            x, y = own["client_mean"] * across.scale, own["client_tail"] * up.scale
            scatter_seeds(axes, position, x, y)
        axes.margins(0.08)

    frame = Frame(
        "Mean against tail",
        "Accuracy over all clients, against that of the lowest tenth, in the last round. Small "
        "marks are seeds, and large marks their means. Up and to the right is better."
        + LEAVERS
        * unlearns(results),
        across.axis,
        up.axis,
        legend=arm_legend(results, linestyle="", **HOLLOW),
    )
    return by_setting(results, results.runs.dropna(subset="client_mean"), frame, draw)
