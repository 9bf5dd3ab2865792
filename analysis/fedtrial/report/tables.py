"""Tables that Python makes itself, where results hold no report of the program's.

That is a results.h5 from fedtrial 0.1.0, and a selection of settings or arms.
"""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context
from typing import Any

import pandas as pd

from fedtrial.metrics import SIGNIFICANCE, Metric, describe
from fedtrial.report.blocks import Block, read_blocks
from fedtrial.results.privacy import ALL_TYPES, EPSILONS, OBSERVERS, guarantees
from fedtrial.results.study import Results


def blocks_of(results: Results) -> list[Block]:
    if results._report:
        return read_blocks(results._report)
    blocks = [Block("caution", note) for note in results.notes]
    for setting in results.settings:
        blocks += [Block("heading", setting)] * bool(setting)
        blocks += _setting_blocks(results.select(settings=setting))
    legend = f"*: p < {SIGNIFICANCE} in the sign-flip test over seeds, after Holm's adjustment."
    if "verdicts" not in results.tables:
        legend += " `fedtrial report` adds the verdicts to these results."
    return [*blocks, Block("legend", legend)]


def _number(value: float, metric: Metric, sign: str = "") -> str:
    if math.isnan(value):
        return "-"
    if not (metric.percent or metric.decimals) and value and not 1e-3 <= abs(value) < 1e5:
        return f"{value:{sign}.2e}"
    return f"{value * metric.scale:{sign}.{2 if metric.percent else metric.decimals or 4}f}"


def _spread(row: dict[Any, Any], metric: Metric) -> str:
    deviation = "" if math.isnan(row["std"]) else f" ({_number(row['std'], metric)})"
    return _number(row["mean"], metric) + deviation


def _difference(row: dict[Any, Any], metric: Metric) -> str:
    mean, low, high = (_number(row[x], metric, "+") for x in ("mean_diff", "ci_low", "ci_high"))
    return mean + f" [{low}, {high}]" * (low != "-") + "*" * int(row["significant"])


def _setting_blocks(results: Results) -> Iterator[Block]:
    if "verdicts" in results.tables:
        yield from (Block("verdict", text) for text in results.tables["verdicts"].verdict if text)
    for name, caption, cell in (
        ("summaries", "Mean (standard deviation) over seeds", _spread),
        ("comparisons", "Paired difference from the baseline [95% interval]", _difference),
    ):
        rows = results.tables[name].to_dict("records")
        known = [row for row in rows if row["n"] and row["metric"] in results._labels]
        cells = {(r["metric"], r["arm"]): cell(r, describe(results, r["metric"])) for r in known}
        metrics, arms = (list(dict.fromkeys(key[i] for key in cells)) for i in range(2))
        lines = [
            [describe(results, metric).axis, *(cells.get((metric, arm), "-") for arm in arms)]
            for metric in metrics
        ]
        if lines:
            yield Block("table", caption, [["metric", *arms], *lines])
    if not guarantees(results.runs).empty:
        yield _privacy_table(results)


def _bound(epsilon: float) -> str:
    """To four digits, and never below the value but for the accountant's own rounding."""
    return f"{float(Context(4, ROUND_CEILING).create_decimal(f'{epsilon:.10g}')):.4g}"


def _privacy_table(results: Results) -> Block:
    terms = {row["arm"]: row for row in guarantees(results.runs).to_dict("records")}
    epsilons = [f"ε against {observer}" for observer in OBSERVERS.values()]
    rows = [["arm", "score", *epsilons, "δ", "neighbours"]]
    for row in results.tables["privacy_types"].to_dict("records"):
        if own := terms.get(row["arm"]):
            kind = "" if row["privacy_type"] == ALL_TYPES else f", type {row['privacy_type']}"
            score = _spread(row, describe(results, row["metric"]))
            bounds = [_bound(row[name]) for name in EPSILONS]
            rows.append([row["arm"] + kind, score, *bounds, f"{own['delta']:g}", own["neighbours"]])
    return Block("table", "Privacy by type of client: the largest ε on any seed", rows)


def diverged_runs(results: Results) -> Block | None:
    diverged = results.runs[results.runs["status"] == "diverged"]
    rows = [
        [", ".join(str(x) for x in place if x), str(len(own)), _span(own["diverged_round"])]
        for place, own in diverged.groupby(["setting", "arm"], observed=True)
    ]
    caption = "Left out of all means, differences and figures"
    return Block("table", caption, [["arm", "seeds", "in round"], *rows]) if rows else None


def _span(values: "pd.Series[Any]") -> str:
    low, high = values.min(), values.max()
    return f"{low} to {high}" if low < high else str(low)
