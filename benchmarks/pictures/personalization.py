"""Pictures of the claims on personalization, from the grid's table of runs."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from personalization_claims import BASELINE, both_intervals, differences, rivals, scores
from personalization_runs import TABLE, read_runs

from .drawing import scatter


def gains(runs: pd.DataFrame, across: str, up: str) -> dict[str, tuple[pd.Series, pd.Series]]:
    """For each arm, its gains over FedAvg in two metrics, with one pair for each setting."""
    x, y = (100 * differences(runs, metric).gain.unstack() for metric in (across, up))
    return {arm: (x[arm], y[arm]) for arm in rivals(runs)}


def grid_pairing(results: Path) -> Figure:
    runs, widths = read_runs(results / TABLE.name), {}
    for arm in rivals(runs):
        ends = 100 * both_intervals(scores(runs, BASELINE), scores(runs, arm))
        widths[arm] = ends.welch_high - ends.welch_low, ends.high - ends.low
    return scatter(widths, "Unpaired interval's width (points)", "Paired interval's width", "log")


def grid_jain(results: Path) -> Figure:
    pairs = gains(read_runs(results / TABLE.name), "client_mean", "jain")
    return scatter(pairs, "Gain in the mean (points)", "Gain in Jain's index (%)", "symlog")


def grid_tail(results: Path) -> Figure:
    pairs = gains(read_runs(results / TABLE.name), "client_mean", "client_tail")
    return scatter(pairs, "Gain in the mean (points)", "Gain in the worst tenth", "symlog")


def grid_winners(results: Path) -> Figure:
    """For each data set and partition, the arm whose mean over seeds is highest."""
    runs = read_runs(results / TABLE.name)
    means = runs.pivot_table("client_mean", ["data", "partition"], "arm", sort=False)
    best = means.idxmax(axis=1).rename("arm").reset_index()
    sets, partitions = (pd.Index(runs[key].unique()) for key in ("data", "partition"))
    best["x"], best["y"] = sets.get_indexer(best.data), partitions.get_indexer(best.partition)
    arms = [*rivals(runs), BASELINE]  # in the order that gives them the other pictures' colours
    marks = {arm: (best.x[best.arm == arm], best.y[best.arm == arm]) for arm in arms}
    figure = scatter(marks, "", "")
    figure.axes[0].set_xticks(range(len(sets)), sets)
    figure.axes[0].set_yticks(range(len(partitions)), partitions)
    figure.axes[0].set(xlim=(-0.5, len(sets) - 0.5), ylim=(len(partitions) - 0.5, -0.5))
    return figure


PICTURES = [grid_pairing, grid_jain, grid_tail, grid_winners]
