"""Learning curves of the studies that follow a published experiment."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import fedtrial

from .drawing import along, lines


def accuracy_by_round(results: Path, study: str, arm: str) -> dict[float, pd.Series]:
    loaded = fedtrial.load(results / study)
    rounds = loaded.rounds.dropna(subset="accuracy").set_index("seed")
    rounds = rounds[(rounds.arm == arm) & (rounds["round"] > 0)]
    return along(100 * rounds.accuracy, rounds["round"])


def pfllib_fedavg(results: Path) -> Figure:
    curve = accuracy_by_round(results, "pfllib", "fedavg")
    return lines({"fedavg": curve}, "Round", "FedAvg's accuracy (%)", 85.85)


def pfllib_fedper(results: Path) -> Figure:
    curve = accuracy_by_round(results, "pfllib", "fedper")
    return lines({"fedper": curve}, "Round", "FedPer's accuracy (%)", 97.44)


def pfl_cifar10(results: Path) -> Figure:
    curve = accuracy_by_round(results, "pfl-cifar10", "fedavg")
    return lines({"fedavg": curve}, "Round", "FedAvg's accuracy (%)", 70)


PICTURES = [pfllib_fedavg, pfllib_fedper, pfl_cifar10]
