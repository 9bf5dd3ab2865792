"""Pictures of the claims on forgetting by curvature, and on the side effects of a departure."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from .drawing import along, dots, lines, runs_of

ALPHA = "partition.alpha"


def resets(results: Path) -> dict[str, pd.DataFrame]:
    """The runs of `reset`, for each thing that left and each data set."""
    chosen = {}
    for left in ("backdoor", "class"):
        runs = runs_of(results, f"unlearning-{left}")
        for data, each in runs[runs.arm == "reset"].groupby("data", sort=False, observed=True):
            chosen[f"{left}, {data}"] = each
    return chosen


def between_yardsticks(runs: pd.DataFrame, column: str, arms: list[str]) -> dict[str, pd.Series]:
    rows = {arm: runs[runs.arm == arm][column] for arm in arms}
    return {
        "original": runs[f"{column}_original"],
        **rows,
        "retrained": runs[f"{column}_retrained"],
    }


def reset_accuracy(results: Path) -> Figure:
    rows = {name: runs.normalised_accuracy for name, runs in resets(results).items()}
    return dots(rows, "Accuracy after reset, as a share of the retrained model's", 0.9)


def reset_backdoor(results: Path) -> Figure:
    runs = runs_of(results, "unlearning-backdoor")
    arms = ["continue", "random-reset", "reset"]
    rows = between_yardsticks(runs[runs.data == "fashion-mnist"], "backdoor_success", arms)
    return dots({name: 100 * row for name, row in rows.items()}, "Backdoor success (%)")


def reset_membership(results: Path) -> Figure:
    runs = runs_of(results, "unlearning-membership")
    arms = ["continue", "reset", "federaser"]
    rows = {arm: runs[runs.arm == arm].lira_auc for arm in arms}
    retrained = runs[runs.arm == "retrain"]
    rows = {"original": retrained.lira_auc_original, **rows, "retrained": retrained.lira_auc}
    return dots(rows, "U-LiRA's AUC; 0.5 is guessing", 0.5)


def reset_cost(results: Path) -> Figure:
    rows = {
        name: runs.unlearn_seconds / runs.retrain_seconds for name, runs in resets(results).items()
    }
    return dots(rows, "Time of reset, as a share of retraining's", 0.3)


def late_departures(results: Path) -> pd.DataFrame:
    runs = runs_of(results, "unlearning-departure")
    return runs[(runs.data == "fashion-mnist") & (runs["forget.round"] == "90%")]


def departure_forgetting(results: Path) -> Figure:
    runs = late_departures(results)
    runs = runs[runs[ALPHA] <= 0.5]
    rows = between_yardsticks(runs, "forget_accuracy", ["continue", "finetune", "pga", "federaser"])
    retrained = rows.pop("retrained").groupby(level=0).mean()
    gaps = {name: 100 * (row.groupby(level=0).mean() - retrained) for name, row in rows.items()}
    return dots(gaps, "Accuracy on the leaver's rows, less the retrained model's (points)", 0)


def departure_harm(results: Path) -> Figure:
    runs = late_departures(results)
    runs = runs[runs.arm == "continue"]
    drops = {
        "worst client": runs.worst_drop_original,
        "worst client, by chance": runs.worst_drop_noise,
        "mean over clients": -runs.mean_change_original,
    }
    curves = {name: along(100 * drop, runs[ALPHA]) for name, drop in drops.items()}
    return lines(
        curves, "Dirichlet alpha; smaller is more skewed", "Drop (points)", 0, xscale="log"
    )


def departure_fairness(results: Path) -> Figure:
    runs = runs_of(results, "unlearning-minority")
    runs = runs[(runs[ALPHA] == 0.1) & (runs.arm == "continue")]
    rows = {}
    for group in ("sex", "race"):
        for leaver in ("minority", "typical"):
            each = runs[(runs["partition.by"] == group) & (runs["forget.client"] == leaver)]
            change = each[f"{group}.odds_gap_retrained"] - each[f"{group}.odds_gap_original"]
            rows[f"{group}, {leaver} leaver"] = 100 * change
    return dots(rows, "Change in the gap between the groups' error rates (points)", 0)


def departure_timing(results: Path) -> Figure:
    runs = runs_of(results, "unlearning-departure")
    runs = runs[runs.data == "fashion-mnist"]
    rows = {}
    for arm in ("continue", "finetune", "pga", "federaser"):
        work = runs[runs.arm == arm].pivot_table(
            "unlearn_gradients", "seed", "forget.round", observed=True
        )
        rows[arm] = work["90%"] / work["10%"]
    return dots(rows, "Cost after round 90, over the cost after round 10", 7)


def departure_fedprox(results: Path) -> Figure:
    rows = {}
    runs = runs_of(results, "unlearning-departure")
    for (data, alpha), each in runs.groupby(["data", ALPHA], sort=False, observed=True):
        drops = each.pivot_table("worst_drop_original", "seed", "arm", observed=True)
        rows[f"{data}, alpha {alpha:g}"] = 100 * (
            drops["continue under fedprox"] - drops["continue"]
        )
    return dots(rows, "The worst client's drop: FedProx less FedAvg (points)", 0)


PICTURES = [
    reset_accuracy,
    reset_backdoor,
    reset_membership,
    reset_cost,
    departure_forgetting,
    departure_harm,
    departure_fairness,
    departure_timing,
    departure_fedprox,
]
