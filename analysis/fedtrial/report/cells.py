"""Numbers as text, and rows as HTML. Every cell is escaped in one place, `table`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from fedtrial.metrics import Metric, describe
from fedtrial.results.study import Results

NONE = "\N{EN DASH}"


def number(value: float, metric: Metric, sign: str = "") -> str:
    if math.isnan(value):
        return NONE
    if metric.percent or metric.decimals:
        return f"{value * metric.scale:{sign}.{2 if metric.percent else metric.decimals}f}"
    return f"{value:{sign}#.4g}".removesuffix(".")


def spread(mean: float, std: float, metric: Metric) -> str:
    return number(mean, metric) + ("" if math.isnan(std) else f" ({number(std, metric)})")


@dataclass(frozen=True)
class Setting:
    """What one setting's tables are made from."""

    results: Results
    runs: pd.DataFrame
    summaries: dict[Any, Any]  # its rows of /summaries, by arm and metric

    def over_seeds(self, arm: object, column: str, name: str = "") -> str:
        """A column's mean and deviation, scaled as the metric `name`, by default its own."""
        row = self.summaries.get((arm, column))
        metric = describe(self.results, name or column)
        return spread(row["mean"], row["std"], metric) if row else NONE

    def headings(self, names: Iterable[str]) -> list[str]:
        return [describe(self.results, name).axis for name in names]


def seeds(status: "pd.Series[Any]") -> str:
    done = (status == "done").sum()
    return str(done) if done == len(status) else f"{done} of {len(status)}"


def present(runs: pd.DataFrame, names: Iterable[str]) -> list[str]:
    return [name for name in names if name in runs and runs[name].notna().any()]


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in headings)
    body = "\n".join(
        f'<tr><th scope="row">{escape(name)}</th>'
        + "".join(f"<td>{escape(cell)}</td>" for cell in cells)
        + "</tr>"
        for name, *cells in rows
    )
    return (
        f'<div class="scroll"><table><caption>{escape(caption)}</caption>\n'
        f"<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody></table></div>"
    )


def arm_table(caption: str, setting: Setting, names: Sequence[str], with_tuned: bool) -> str:
    """A row for each arm, with these columns over its seeds, and any tuned options."""
    tuned = ["tuned"] if with_tuned and "tuned" in setting.runs else []
    rows = [
        [
            str(arm),
            seeds(own["status"]),
            *(setting.over_seeds(arm, name) for name in names),
            *(str(own[name].iloc[0]) or NONE for name in tuned),
        ]
        for arm, own in setting.runs.groupby("arm", observed=True)
    ]
    headings = [*setting.headings(names), *map(str.title, tuned)]
    return table(caption, ["Arm", "Seeds", *headings], rows)
