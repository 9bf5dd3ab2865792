"""A forest plot of the comparisons that the program stored."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fedtrial.errors import InputError, quote
from fedtrial.figures.canvas import GREY, Figure, shorten
from fedtrial.figures.grid import Frame
from fedtrial.figures.panels import (
    NothingToDrawError,
    by_setting,
    has_values,
    look,
    over_clients,
    unlearns,
)
from fedtrial.metrics import SIGNIFICANCE, describe
from fedtrial.results.study import Results


def paired_differences(results: Results, metrics: str | Sequence[str] | None = None) -> Figure:
    """Metrics of `results.comparisons`; by default the mean and the tail, or else the loss.

    In unlearning the default is accuracy, of the clients who stay and on the rows that left.
    """
    paired = results.comparisons.dropna(subset="mean_diff")
    if isinstance(metrics, str):
        metrics = [metrics]
    names = metrics or _main_metrics(results)
    if not names:
        raise NothingToDrawError("no arm has a paired difference")
    for name in names:
        if not (paired["metric"] == name).any():
            raise NothingToDrawError(f"no arm has a paired difference in {quote(name)}")
    shown = [describe(results, name) for name in names]
    if len({each.scale for each in shown}) > 1:
        raise InputError("metrics on one axis must all be in percent, or none of them")
    arms = list(results.comparisons["arm"].unique())
    styles = [look(index + 1, linestyle="") for index in range(len(names))]

    def draw(axes: Axes, rows: pd.DataFrame) -> None:
        axes.axvline(0, color=GREY, linewidth=0.7)
        for index, (name, style) in enumerate(zip(names, styles, strict=True)):
            own = rows[rows["metric"] == name]
            y = own["arm"].map(arms.index).astype(float) + 0.8 * ((index + 0.5) / len(names) - 0.5)
            x, low, high = (own[c] * shown[index].scale for c in ("mean_diff", "ci_low", "ci_high"))
            if has_values(own, "ci_rows_low"):
                left, right = (own[c] * shown[index].scale for c in ("ci_rows_low", "ci_rows_high"))
                axes.hlines(y, left, right, color=style["color"], linewidth=3.5, alpha=0.22)
            axes.hlines(y, low, high, color=style["color"], linewidth=1)
            marked = own["significant"] == 1
            axes.plot(x[marked], y[marked], **style, markersize=4)
            axes.plot(x[~marked], y[~marked], **style, markersize=4, markerfacecolor="white")

    legend: dict[str, Artist] = {
        each.label: Line2D([], [], **style) for each, style in zip(shown, styles, strict=True)
    }
    subject = f"{shown[0].label}: difference" if len(shown) == 1 else "Difference"
    baseline = shorten(paired["baseline"].iloc[0], 24)
    has_rows = has_values(paired[paired["metric"].isin(names)], "ci_rows_low")
    frame = Frame(
        "Paired differences",
        f"Each arm minus {baseline}, seed by seed: the mean with its 95% t interval, which is not "
        "adjusted for the number of arms and needs two pairs. A filled mark is significant: "
        f"p < {SIGNIFICANCE} in the sign-flip test, after Holm's adjustment."
        + " A pale bar also covers the choice of test rows."
        * has_rows,
        f"{subject} from {baseline}" + (" (points)" if shown[0].percent else ""),
        rows=arms,
        legend=legend if len(shown) > 1 else {},
    )
    return by_setting(results, paired[paired["metric"].isin(names)], frame, draw)


def _main_metrics(results: Results) -> list[str]:
    if unlearns(results):
        paired = set(results.comparisons.dropna(subset="mean_diff")["metric"])
        kept = "retained_accuracy" if "retained_accuracy" in paired else "accuracy"
        return [name for name in (kept, "forget_accuracy") if name in paired]
    return list(dict.fromkeys(over_clients(results, each) for each in ("mean", "tail")))
