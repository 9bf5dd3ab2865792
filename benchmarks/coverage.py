"""Checks the report's intervals and verdicts by simulation, through the program itself.

Four hospitals keep their training rows. Each trial draws new test rows and new seeds. The truth is
the difference on a very large test set, over many seeds.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fedtrial

TRAIN, TEST = [200, 170, 30, 85], [104, 89, 16, 45]
SHIFTS, NOISES = [0.0, -0.5, 1.5, 0.8], [1.0, 1.0, 0.7, 2.5]
SEEDS, TRUE_SEEDS, TRUE_ROWS = 8, 200, 20_000
ARMS = [
    {"label": "fedavg"},
    {"label": "twin", "train.replicate": 1},  # the same method, in another batch order
    {"label": "local", "method": "local"},
]
METRICS = ["client_mean", "client_tail"]


def draw(rng: np.random.Generator, sizes: list[int]) -> tuple[NDArray[Any], ...]:
    clients = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=(len(clients), 6))
    noise = np.take(NOISES, clients) * rng.normal(size=len(clients))
    return x, (x[:, :3].sum(axis=1) + np.take(SHIFTS, clients) + noise > 0).astype(int), clients


def trial(folder: Path, number: int, sizes: list[int], seeds: range, arms: int) -> Any:
    x, y, clients = draw(np.random.default_rng(0), TRAIN)
    test = draw(np.random.default_rng(1 + number), sizes)
    named: dict[str, Any] = dict(
        zip(("test_features", "test_labels", "test_clients"), test, strict=True)
    )
    fedtrial.save_dataset(folder / "data.h5", x, y, clients=clients, **named)
    study = {
        "seeds": list(seeds),
        "data": {"name": "file", "path": str(folder / "data.h5")},
        "partition": "natural",
        "model": "logistic",
        "train": {"rounds": 10, "batch": 8},
        "evaluate": {"every": 0},
        "compare": {"arms": ARMS[:arms]},
    }
    shutil.rmtree(folder / "out", ignore_errors=True)
    return fedtrial.run(study, folder / "out", processes=1, progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials, rows, verdicts = parser.parse_args().trials, [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = trial(folder, 0, [TRUE_ROWS] * len(TEST), range(TRUE_SEEDS), 3).comparisons
        truth = large[large["arm"] == "local"].set_index("metric")["mean_diff"]
        for number in range(1, trials + 1):
            seeds = range(TRUE_SEEDS + number * SEEDS, TRUE_SEEDS + (number + 1) * SEEDS)
            rows.append(trial(folder, number, TEST, seeds, 3).comparisons.query("arm == 'local'"))
            verdicts.append(trial(folder, number, TEST, seeds, 2).tables["verdicts"].verdict[1])
    for metric in METRICS:
        own = pd.concat(rows).query(f"metric == '{metric}'")
        seeds_only, with_rows = (
            ((own[f"{kind}_low"] <= truth[metric]) & (truth[metric] <= own[f"{kind}_high"])).mean()
            for kind in ("ci", "ci_rows")
        )
        print(f"{metric}: the truth lies in {seeds_only:.1%} of the intervals over seeds,", end=" ")
        print(f"and in {with_rows:.1%} of those that cover the test rows")
    said = pd.Series(verdicts)
    firm, unsure = (said.str.contains(x).mean() for x in ("helps|hurts|raises|lowers", "may "))
    print(f"Two equal arms get a verdict in {firm:.1%} of trials, and a 'may' in {unsure:.1%}")


if __name__ == "__main__":
    main()
