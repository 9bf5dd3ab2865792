"""Pictures of the claims on the privacy game."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import fedtrial

from .drawing import along, dots, exact, lines, runs_of


def lead(runs: pd.DataFrame, setting: str, arm: str, other: str) -> pd.Series:
    chosen = runs[runs.setting == setting]
    return 100 * (chosen[chosen.arm == arm].accuracy - chosen[chosen.arm == other].accuracy)


def privacy_mean_field(_: Path) -> Figure:
    gaps: dict[float, float] = {}
    for clients in (16, 100, 1000, 10_000, 100_000, 1_000_000):
        solution = fedtrial.solve({"game": {"name": "privacy", "clients": clients}})
        gaps[clients] = abs(solution.set_index("quantity").value["gap"])
    return lines(
        {"gap": exact(gaps)}, "Clients", "Error of the mean field", xscale="log", yscale="log"
    )


def privacy_own_budgets(results: Path) -> Figure:
    runs = runs_of(results, "privacy-logistic")
    equal = {"budget 0.005": "same mean budget", "server eps 4": "same largest ε"}
    rows = {
        f"{words}, {partition}": lead(
            runs, f"loss=logistic, partition={partition}, privacy={privacy}", "mfpg", "mfep"
        )
        for privacy, words in equal.items()
        for partition in ("iid", "shards")
    }
    return dots(rows, "Accuracy: mfpg less mfep (points)", 0)


def privacy_decay(results: Path) -> Figure:
    study = fedtrial.load(results / "privacy-retire")
    runs, accounts, clients = study.runs, study.tables["privacy"], study.clients
    runs = runs[runs.setting == "loss=logistic, train.weight_decay=0"]
    curves = {}
    for arm in ("dp-sgd", "mfep"):
        run = runs[runs.arm == arm].run.iloc[0]  # these accounts do not depend on the seed
        groups = clients[clients.run == run].set_index("client").privacy_group
        for client, words in ((1, "in use"), (0, "retired at 100")):
            own = accounts[(accounts.run == run) & (accounts.privacy_group == groups[client])]
            own = own[own["round"] % 10 == 0]
            curves[f"{arm}, {words}"] = along(own.epsilon_final, own["round"])
    return lines(curves, "Round", "ε of that round's model")


def privacy_advantage(results: Path) -> Figure:
    tasks = {
        "logistic task": ("logistic", "loss=logistic, partition=iid, "),
        "MNIST, linear": ("softmax", ""),
        "MNIST, mlp": ("mlp", ""),
    }
    rows = {
        name: lead(
            runs_of(results, f"privacy-{study}"), f"{start}privacy=final eps 0.5", "mfep", "dp-sgd"
        )
        for name, (study, start) in tasks.items()
    }
    return dots(rows, "Accuracy at the same ε: mfep less dp-sgd (points)", 0)


PICTURES = [privacy_mean_field, privacy_own_budgets, privacy_decay, privacy_advantage]
