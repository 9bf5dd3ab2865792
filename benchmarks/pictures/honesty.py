"""Pictures of the claims on honesty among competitors."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import fedtrial

from .drawing import along, dots, exact, lines, runs_of

CLOSED_GAME = Path(__file__).parents[1] / "studies" / "honesty.yaml"


def alone(runs: pd.DataFrame, attack: str = "noise", rule: str = "mean") -> pd.DataFrame:
    """The runs in which one player attacks."""
    return runs[
        (runs.attackers == 1) & (runs.attack_name == attack) & (runs.aggregate_name == rule)
    ]


def gains(runs: pd.DataFrame, penalty: float = 0) -> dict[float, pd.Series]:
    """For each strength, the attacker's reward less an honest player's."""
    rewards = along(runs.attacker_payoff - penalty * runs.attacker_charge, runs.attack_strength)
    return {strength: reward - rewards[0] for strength, reward in rewards.items()}


def honesty_unchecked(results: Path) -> Figure:
    runs = alone(runs_of(results, "honesty-sent140"))
    return lines({"gain": gains(runs)}, "Strength of one user's noise", "Gain in reward", 0)


def honesty_payments(_: Path) -> Figure:
    def reward(noise: float, penalty: float) -> float:
        changes = {"mechanism": "payments", "penalty": penalty, "noise": noise}
        solution = fedtrial.solve(CLOSED_GAME, set={f"game.{k}": v for k, v in changes.items()})
        return float(solution.set_index("quantity").value["reward"])

    curves = {
        f"C = {share} of the threshold": exact(
            {noise: reward(noise, share / 15) - reward(0, share / 15) for noise in range(5)}
        )
        for share in (0.8, 1, 1.2)
    }
    return lines(curves, "Size of one player's noise", "Gain in reward")


def honesty_reply(results: Path) -> Figure:
    runs = runs_of(results, "honesty-sent140-reply")
    runs = runs[~runs.arm.str.contains("ignore_reply=true") & (runs.penalty <= 0.01)]
    curves = {f"C = {penalty:g}": gains(each) for penalty, each in runs.groupby("penalty")}
    return lines(curves, "Strength of one firm's noise", "Gain in reward", 0)


def honesty_balance(results: Path) -> Figure:
    runs = alone(runs_of(results, "honesty-sent140"))
    honest, weakest = (runs[runs.attack_strength == strength] for strength in (0, 250))
    rows = {
        "the honest user who pays most": 100 * honest.honest_charge_max / weakest.attacker_charge,
        "the average honest user": 100 * honest.honest_charge_mean / weakest.attacker_charge,
    }
    return dots(rows, "Payment, in percent of what the weakest attack costs", 0)


def honesty_rate(results: Path) -> Figure:
    study = fedtrial.load(results / "honesty-rate")
    runs = study.runs[study.runs["partition.clients"] == 10].set_index("seed")
    misses = [study.weights(run)["0.bias"] - 1 / 8 for run in runs.run]  # the true mean is 1/8
    runs = runs.assign(error=[float(np.sum(miss**2) / 2) for miss in misses])
    curves: dict[str, dict[float, pd.Series]] = {}
    for name, aim in (("no payments", "attacker_payoff"), ("payments", "attacker_reward")):
        curves[name] = {}
        for rounds in runs["train.rounds"].unique():
            each = runs[runs["train.rounds"] == rounds]
            best = each.groupby("attack_strength")[aim].mean().idxmax()
            curves[name][rounds] = each[each.attack_strength == best].error
    return lines(curves, "Rounds", "Error of the final model", xscale="log", yscale="log")


def honesty_best_attack(results: Path) -> Figure:
    runs = alone(runs_of(results, "honesty-sent140"))
    runs = runs[runs.attack_strength <= 1000]
    curves = {f"C = {penalty:g}": gains(runs, penalty) for penalty in (0, 5e-9, 1e-8, 2e-8)}
    return lines(curves, "Strength of one user's noise", "Gain in reward", 0)


def honesty_median(results: Path) -> Figure:
    runs = runs_of(results, "honesty-sent140-firms")
    rows = {}
    for attack in ("noise", "bias"):
        for rule in ("mean", "median"):
            by_strength = gains(alone(runs, attack, rule))
            rows[f"{attack}, {rule}"] = by_strength[max(by_strength)]
    return dots(rows, "Rise in the rivals' loss under one firm's strongest attack", 0)


PICTURES = [
    honesty_unchecked,
    honesty_payments,
    honesty_reply,
    honesty_balance,
    honesty_rate,
    honesty_best_attack,
    honesty_median,
]
