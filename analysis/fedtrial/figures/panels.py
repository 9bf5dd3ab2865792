"""What the figures of a study share: a panel for each setting, and a look for each arm."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from fedtrial.errors import InputError, listing, quote
from fedtrial.figures.canvas import GREY, Figure
from fedtrial.figures.grid import Frame, draw_grid
from fedtrial.results.study import Results

MAX_ARMS = 60
MAX_POINTS = 300

# So that one arm cannot hide another.
HOLLOW: dict[str, Any] = {"markerfacecolor": "none", "markeredgewidth": 1.2}

# Black for the first arm, then Okabe and Ito's colours, which suit colour-blind readers.
_COLOURS = ["#222222", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_DASHES = ["-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (7, 2))]
_MARKERS = "os^DvPX*<>h"


class NothingToDrawError(InputError):
    """The study lacks what a figure shows, so the report leaves that figure out."""


def has_values(table: pd.DataFrame, column: str) -> bool:
    return bool(
        column in table and table[column].dtype.kind in "fiu" and np.isfinite(table[column]).any()
    )


def require(table: pd.DataFrame, *columns: str) -> None:
    for column in columns:
        if not has_values(table, column):
            known = [name for name in table if has_values(table, str(name))]
            nearest = get_close_matches(column, map(str, known), 12, cutoff=0)
            raise NothingToDrawError(
                f"the study has no values of {quote(column)} for this figure; "
                f"it has {listing(nearest, 10)}"
            )


def finite_rows(table: pd.DataFrame, column: str, *others: str) -> pd.DataFrame:
    """The rows that have a value, with only the columns that a figure needs."""
    names = list(dict.fromkeys(["run", "setting", "arm", column, *others]))
    return table[names][np.isfinite(table[column].to_numpy())]


def main_metric(results: Results) -> str:
    """The one that verdicts go by. Regression has no accuracy."""
    if chosen := next(iter(results.runs.get("verdict_metric", ())), ""):
        return str(chosen)
    return "accuracy" if has_values(results.runs, "accuracy") else "loss"


def over_clients(results: Results, statistic: str) -> str:
    """The column of the main metric's `mean` or `tail`, or its pooled one if it has no such."""
    metric = main_metric(results)
    column = f"{metric}_client_{statistic}".removeprefix("accuracy_")
    return column if has_values(results.runs, column) else metric


def unlearns(results: Results) -> bool:
    """Audited or not."""
    return has_values(results.runs, "unlearn_seconds")


def spaced(count: int) -> NDArray[np.int_]:
    """At most MAX_POINTS of these indices, with the first and the last."""
    return np.linspace(0, count - 1, min(count, MAX_POINTS)).round().astype(int)


def count_rounds(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))


def look(position: int, **changes: Any) -> dict[str, Any]:
    """Line2D's options for the arm at this position. No two arms share both colour and shape."""
    return {
        "color": _COLOURS[position % len(_COLOURS)],
        "linestyle": _DASHES[position % len(_DASHES)],
        "marker": _MARKERS[position % len(_MARKERS)],
        **changes,
    }


def scatter_seeds(axes: Axes, position: int, x: "pd.Series[Any]", y: "pd.Series[Any]") -> None:
    """A small mark for each of an arm's seeds, and a large one for their mean."""
    style = look(position, linestyle="")
    axes.plot(x, y, **style, markersize=2.8, markeredgewidth=0, alpha=0.4)
    axes.plot(x.mean(), y.mean(), **style, markersize=6.5, zorder=3, **HOLLOW)


def arm_legend(results: Results, **changes: Any) -> dict[str, Artist]:
    return {arm: Line2D([], [], **look(i, **changes)) for i, arm in enumerate(results.arms)}


def by_arm(results: Results, rows: pd.DataFrame) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each arm's position in the study, and its rows."""
    arms = results.arms
    for arm, own in rows.groupby("arm", observed=True):
        yield arms.index(str(arm)), own


def by_setting(
    results: Results, table: pd.DataFrame, frame: Frame, draw: Callable[[Axes, pd.DataFrame], None]
) -> Figure:
    """Calls `draw` with each setting's panel and its rows of `table`, without diverged runs."""
    if len(results.arms) > MAX_ARMS:
        raise InputError(f"a figure holds at most {MAX_ARMS} arms; use results.select")
    firsts, columns = arrange(results.runs.drop_duplicates("setting"), results.swept)
    settings = list(firsts["setting"])
    diverged = results.runs[results.runs["status"] == "diverged"]

    def panel(axes: Axes, index: int) -> None:
        kept = table["setting"] == settings[index]
        if "run" in table and len(diverged):
            kept &= ~table["run"].isin(diverged["run"])
        if kept.any():
            draw(axes, table[kept])
        else:
            axes.set_xticks([])
            axes.set_yticks(axes.get_yticks() if frame.rows else [])
            axes.text(0.5, 0.5, "no values", color=GREY, ha="center", transform=axes.transAxes)
        # Around nothing but zeros, Matplotlib would number the axis below zero.
        if not frame.rows and axes.dataLim.y0 == axes.dataLim.y1 == 0:
            axes.set_ylim(-0.08, 1)

    counts = [(diverged["setting"] == setting).sum() for setting in settings]
    titles = [
        ", ".join(filter(None, [setting, f"{count} diverged left out" if count else ""]))
        for setting, count in zip(settings, counts, strict=True)
    ]
    return draw_grid(frame, titles, panel, columns)


def arrange(panels: pd.DataFrame, swept: list[str]) -> tuple[pd.DataFrame, int]:
    """Orders rows of `runs` so that a swept key, if one fits, gives the grid's columns."""
    counts = {key: panels[key].nunique() for key in swept}
    fitting = [key for key, count in counts.items() if 2 <= count <= 4 and count < len(panels)]
    if not fitting or np.prod(list(counts.values())) != len(panels):
        return panels, 0
    across = max(reversed(fitting), key=counts.__getitem__)
    line = panels.groupby(across, observed=True).cumcount().to_numpy()
    return panels.iloc[line.argsort(kind="stable")], counts[across]
