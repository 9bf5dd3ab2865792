"""Derives the tables that a results.h5 from fedtrial 0.1.0 lacks, as far as Python draws them.

Later files bring these tables from the program, so nothing here grows with a new metric or suite.
tests/test_version_1.py checks each table against the program's.
"""

from typing import Any

import pandas as pd

from fedtrial.results.privacy import ALL_TYPES, EPSILONS, PLACE
from fedtrial.results.rewards import POINT, as_points

MAX_TYPES = 16
# Each metric's label, whether it is shown in percent, and its decimals otherwise.
MEASURES = {
    "accuracy": ("Pooled accuracy", 1, 0),
    "loss": ("Loss", 0, 0),
    "client_mean": ("Mean accuracy", 1, 0),
    "client_p10": ("10th percentile of accuracy", 1, 0),
    "client_tail": ("Tail accuracy", 1, 0),
    "client_worst": ("Worst accuracy", 1, 0),
    "client_std": ("Deviation of accuracy", 1, 0),
    "jain": ("Jain's index", 0, 4),
    "harmed": ("Clients harmed", 1, 0),
    "global_accuracy": ("Global model's accuracy", 1, 0),
    "global_loss": ("Global model's loss", 0, 0),
    "validation_accuracy": ("Validation accuracy", 1, 0),
    "validation_loss": ("Validation loss", 0, 0),
    "train_loss": ("Training loss", 0, 0),
    "forget_accuracy": ("Accuracy on forgotten rows", 1, 0),
    "lost_class_accuracy": ("Accuracy on lost classes", 1, 0),
    "backdoor_success": ("Backdoor success", 1, 0),
    "membership_auc": ("Membership AUC", 0, 3),
    "lira_auc": ("U-LiRA AUC", 0, 3),
    "lira_auc_retrained": ("U-LiRA AUC of the retrained model", 0, 3),
    "worst_drop_retrained": ("Worst drop", 1, 0),
    "worst_drop_noise": ("Worst drop", 1, 0),
    "harmed_retrained": ("Clients worse off than under retraining", 1, 0),
    "mean_change_retrained": ("Mean change from the retrained model", 1, 0),
    "worst_drop_original": ("Worst drop from the original model", 1, 0),
    "harmed_original": ("Clients worse off than under the original model", 1, 0),
    "mean_change_original": ("Mean change from the original model", 1, 0),
    "cost": ("Cost", 0, 2),
    "epsilon_audit": ("Audit's lower bound on ε", 0, 0),
    "rival_loss": ("Rivals' loss", 0, 0),
    "attacker_loss": ("Attacker's loss", 0, 0),
    "attacker_charge": ("Attacker's charge", 0, 0),
    "attacker_reward": ("Attacker's reward", 0, 0),
    ".parity_gap": ("Parity gap", 1, 0),
    ".odds_gap": ("Odds gap", 1, 0),
}


def swept_keys(runs: pd.DataFrame) -> list[str]:
    columns = list(runs.columns)
    return columns[columns.index("status") + 1 : columns.index("diverged_round")]


def cautions(paired_by_seed: list[str]) -> list[str]:
    reason = "its data or partition is not the baseline's"
    return [f"{arm} is paired by seed alone: {reason}." for arm in paired_by_seed]


def derived_tables(tables: dict[str, pd.DataFrame], swept: list[str]) -> dict[str, pd.DataFrame]:
    """Also adds the column `significant` to the comparisons."""
    runs, clients, comparisons = (tables[name] for name in ("runs", "clients", "comparisons"))
    comparisons["significant"] = (comparisons["p_holm"] < 0.05).astype("int64")
    derived = {"summaries": _summaries(runs.drop(columns=swept))}
    if "privacy_type" in clients:
        derived["privacy_types"] = _privacy_types(runs, clients)
    if "attack_curve" in runs:
        derived |= _rewards(runs)
    for table in derived.values():
        if "metric" in table:
            table["metric"] = table["metric"].astype("category")
    return derived


def _without_rounding(charge: "pd.Series[Any]", runs: pd.DataFrame) -> "pd.Series[Any]":
    return charge.mask(charge.abs() < 1e-12 * runs["attacker_deviation"], 0)


def _summaries(runs: pd.DataFrame) -> pd.DataFrame:
    if "attacker_charge" in runs:
        runs = runs.assign(attacker_charge=_without_rounding(runs["attacker_charge"], runs))
    names = [c for c in runs.select_dtypes(float) if any(m in str(c) for m in MEASURES)]
    values = runs.melt(PLACE, names, "metric", "_").groupby([*PLACE, "metric"], observed=True)["_"]
    return values.agg(n="count", mean="mean", std="std").reset_index()


def _privacy_types(runs: pd.DataFrame, clients: pd.DataFrame) -> pd.DataFrame:
    rows = clients[clients["run"].isin(runs["run"][runs["status"] == "done"])]
    last = rows.groupby(PLACE, observed=True)["privacy_type"].transform("max")
    by_loss = rows.groupby("setting", observed=True)["accuracy"].transform("count") == 0
    rows = rows.assign(
        privacy_type=rows["privacy_type"].where(last.between(1, MAX_TYPES - 1), ALL_TYPES),
        metric=by_loss.map({True: "loss", False: "accuracy"}),
        score=rows["accuracy"].mask(by_loss, rows["loss"]),
    ).astype({"privacy_type": int})
    keys = [*PLACE, "privacy_type", "metric"]
    seeds = rows.groupby([*keys, "seed"], observed=True)["score"].mean()
    scores = seeds.groupby(keys, observed=True).agg(["mean", "std", "min", "max"])
    ways: dict[str, Any] = {"beta": "mean", "budget": "mean"} | dict.fromkeys(EPSILONS, "max")
    return rows.groupby(keys, observed=True).agg(ways).join(scores).reset_index()


def _rewards(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    rows = as_points(runs).drop_duplicates([*POINT, "seed"])
    honest = rows[rows["attack_strength"] == 0]
    pairs = rows.merge(honest, on=["attack_curve", "penalty", "seed"], suffixes=("", "_0"))
    diverged = (pairs["status"] == "diverged") | (pairs["status_0"] == "diverged")
    lost = diverged.groupby([pairs[name] for name in POINT], observed=True).transform("any")
    gain, charge = (pairs[f"attacker_{x}"] - pairs[f"attacker_{x}_0"] for x in ("payoff", "charge"))
    charge = _without_rounding(charge, pairs)
    seeds = pairs[[*POINT, "seed"]].assign(gain=gain.mask(lost), charge=charge.mask(lost))
    points = seeds.groupby(POINT, observed=True)[["gain", "charge"]].mean().reset_index()
    even = points["gain"] / points["charge"].mask(points["charge"] <= 0, 0)
    points["break_even"] = even.mask(points["gain"] <= 0, 0)
    return {"reward_curves": points, "reward_seeds": seeds} if len(seeds) else {}
