"""A metric over the rounds."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fedtrial.errors import InputError
from fedtrial.figures.canvas import GREY, Figure
from fedtrial.figures.grid import Frame
from fedtrial.figures.panels import (
    MAX_POINTS,
    NothingToDrawError,
    arm_legend,
    by_arm,
    by_setting,
    count_rounds,
    finite_rows,
    look,
    main_metric,
    require,
    spaced,
    unlearns,
)
from fedtrial.metrics import describe
from fedtrial.results.privacy import EPSILONS
from fedtrial.results.study import Results

REDUCTIONS = (np.minimum, np.add, np.maximum)


def learning_curves(results: Results, metric: str | None = None) -> Figure:
    """Any column of `results.rounds`; by default pooled accuracy, or in regression the loss."""
    column = metric or main_metric(results)
    if column in EPSILONS:
        raise InputError("a mean over seeds is no guarantee; use figures.epsilon_by_round")
    require(results.rounds, column)
    shown = describe(results, column)
    evaluated = finite_rows(results.rounds, column, "round")
    # A run that unlearns at the end also has the original's last evaluation, which makes no curve.
    evaluations = evaluated.groupby(["setting", "arm", "run"], observed=True).size().max()
    if evaluations < 2 + unlearns(results):
        raise NothingToDrawError("too few rounds were evaluated; set `evaluate: {every: N}`")
    # A later request comes after each method's own inserted rounds, so it has no one place.
    has_list = "request_1.forget_round" in results.runs
    firsts = results.runs.set_index("run").filter(["request_1.forget_round", "forget_round"])
    departures = firsts.min(axis=1).dropna().to_dict()
    opacity = min(0.18, 0.7 / len(results.arms))

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        for position, own in by_arm(results, rows):
            rounds, seeds = own["round"].to_numpy(), own[column].to_numpy() * shown.scale
            order = rounds.argsort(kind="stable")
            x, starts, counts = np.unique(rounds[order], return_index=True, return_counts=True)
            low, total, high = (f.reduceat(seeds[order], starts) for f in REDUCTIONS)
            at = spaced(len(x))
            style = look(position, marker="") if len(x) > 1 else look(position)
            axes.plot(x[at], (total / counts)[at], **style)
            axes.fill_between(x[at], low[at], high[at], color=style["color"], alpha=opacity, lw=0)
        for departure in {departures[run] for run in rows["run"].unique() if run in departures}:
            axes.axvline(departure, color=GREY, linewidth=0.7)
        count_rounds(axes)
        if not shown.percent and 0 < 100 * rows[column].min() < rows[column].max():
            axes.set_yscale("log")
            axes.minorticks_off()

    caption = "Lines are means over the seeds, and bands span the lowest and the highest seed."
    if evaluated["round"].nunique() > MAX_POINTS:
        caption += f" A line shows at most {MAX_POINTS} evenly spaced evaluations."
    if unlearns(results):
        caption += (
            " Each method inserts its own rounds where the data leaves, so arms end at different "
            "rounds, and a later round is not the same work in every arm."
        )
    if departures:
        caption += f" An upright line marks the {'first ' * has_list}departure."
    legend = arm_legend(results, marker="")
    frame = Frame(f"{shown.label} by round", caption, "Round", shown.axis, legend=legend)
    return by_setting(results, evaluated, frame, draw)
