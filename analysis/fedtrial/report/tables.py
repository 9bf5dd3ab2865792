"""The report's tables."""

import math
from html import escape
from typing import Any

import pandas as pd

from fedtrial.metrics import SIGNIFICANCE, Metric, describe
from fedtrial.report.cells import NONE, Setting, arm_table, number, present, table
from fedtrial.report.suites import (
    ABOUT,
    asks_about_rewards,
    incentives_table,
    privacy_table,
    unlearning_tables,
)
from fedtrial.results.study import Results

# Each table shows those of its metrics that the setting has, and the loss in place of accuracy.
SUMMARISED = [
    "client_mean",
    "client_tail",
    "client_worst",
    "jain",
    "harmed",
    "accuracy",
    "global_accuracy",
    "backdoor_success",
    "epsilon_audit",
]
COMPARED = ["client_mean", "client_tail", "client_worst"]
# Statistics over all clients would count the leaver, who is meant to lose.
IN_UNLEARNING = ["accuracy", "forget_accuracy", "backdoor_success", "membership_auc"]
NEW_CLIENTS = ["new_client_mean", "new_client_tail", "new_accuracy"]
MAX_OPEN_SETTINGS = 3


def results_section(results: Results) -> str:
    parts = [
        '<p class="about">Metrics of the last round, each client with the model it would deploy. '
        "The tail is the lowest tenth of the clients. "
        f"* marks p &lt; {SIGNIFICANCE} in the sign-flip test, after Holm's adjustment. "
        "<code>fedtrial report</code> prints the verdicts, and says if the seeds are too few "
        "for any mark.</p>"
    ]
    has_rewards = asks_about_rewards(results)
    explained = [x for x in present(results.runs, ABOUT) if has_rewards or x != "attacker_reward"]
    parts += [f'<p class="about">{escape(ABOUT[name])}</p>' for name in explained]
    state = " open" if len(results.settings) <= MAX_OPEN_SETTINGS else ""
    comparisons = dict(iter(results.comparisons.groupby("setting", observed=True)))
    summaries = dict(iter(results.tables["summaries"].groupby("setting", observed=True)))
    for title, runs in results.runs.groupby("setting", observed=True):
        rows = summaries[title].to_dict("records")
        setting = Setting(results, runs, {(row["arm"], row["metric"]): row for row in rows})
        unlearns, is_audited = (present(runs, [name]) for name in ("unlearn_seconds", "cost"))
        summarised = IN_UNLEARNING if unlearns else SUMMARISED
        tables = unlearning_tables(setting) if is_audited else _summary(setting, summarised)
        if title in comparisons:
            compared = IN_UNLEARNING if unlearns else COMPARED
            tables += _differences(results, comparisons[title], compared)
        if on_new := present(runs, NEW_CLIENTS) or present(runs, ["new_loss"]):
            tables += arm_table("New clients: mean (standard deviation)", setting, on_new, False)
            tables += (
                _differences(results, comparisons[title], on_new) if title in comparisons else ""
            )
        tables += privacy_table(setting)
        if unlearns and present(runs, ["epsilon_audit"]):
            tables += arm_table("Privacy audit", setting, ["epsilon_audit"], with_tuned=False)
        if has_rewards:
            tables += incentives_table(setting)
        heading = f"<summary>{escape(str(title))}</summary>"
        parts.append(f"<details{state}>{heading}{tables}</details>" if title else tables)
    return "\n".join(parts)


def divergence_section(results: Results) -> str:
    diverged = results.runs[results.runs["status"] == "diverged"]
    rows = [
        [
            ", ".join(str(name) for name in place if name),
            str(len(own)),
            _span(own["diverged_round"]),
        ]
        for place, own in diverged.groupby(["setting", "arm"], observed=True)
    ]
    caption = "Left out of all means, differences and figures"
    return table(caption, ["Arm", "Seeds", "In round"], rows) if rows else ""


def _span(values: "pd.Series[Any]") -> str:
    low, high = values.min(), values.max()
    return f"{low} to {high}" if low < high else str(low)


def _summary(setting: Setting, summarised: list[str]) -> str:
    runs = setting.runs
    names = present(runs, summarised)
    if "accuracy" not in names:
        names.insert(0, "loss")
    if runs["global_accuracy"].equals(runs["accuracy"]):
        names = [name for name in names if name != "global_accuracy"]
    return arm_table("Mean (standard deviation) over seeds", setting, names, with_tuned=True)


def _differences(results: Results, comparisons: pd.DataFrame, compared: list[str]) -> str:
    paired = comparisons.dropna(subset="mean_diff")
    cells = {(row["arm"], row["metric"]): row for row in paired.to_dict("records")}
    if paired.empty:
        return ""
    names = [name for name in compared if (paired["metric"] == name).any()] or ["loss"]
    shown = {name: describe(results, name) for name in names}
    rows = [
        [str(arm), str(pairs), *(_difference(cells.get((arm, x)), shown[x]) for x in names)]
        for arm, pairs in comparisons.groupby("arm", observed=True)["n"].max().items()
    ]
    headings = [shown[name].axis.replace("(%)", "(points)") for name in names]
    caption = f"Paired difference from {paired['baseline'].iloc[0]} [95% interval]"
    return table(caption, ["Arm", "Pairs", *headings], rows)


def _difference(row: dict[Any, Any] | None, metric: Metric) -> str:
    if row is None:
        return NONE
    mean, low, high = (number(row[key], metric, "+") for key in ("mean_diff", "ci_low", "ci_high"))
    mark = "*" if row["significant"] else "\N{FIGURE SPACE}"
    return mean + ("" if math.isnan(row["ci_low"]) else f" [{low}, {high}]") + mark
