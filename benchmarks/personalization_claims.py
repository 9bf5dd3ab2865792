"""Weighs the personalization protocol's four claims, and prints the evidence as Markdown."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from evidence import interval, points, show
from personalization_runs import TABLE, read_runs
from scipy import stats

CLASSES = {"mnist": 10, "fashion-mnist": 10, "cifar10": 10, "cifar100": 100}
BASELINE = "fedavg"
METRICS = {"Mean": "client_mean", "Tail": "client_tail", "Jain": "jain"}


def learnt_sets(runs: pd.DataFrame) -> list[str]:
    """The data sets on which IID FedAvg reaches three times chance."""
    rows, learnt = [], []
    iid = runs[(runs.partition == "iid") & (runs.arm == BASELINE)]
    for data in iid.data.unique():
        accuracy, classes = iid[iid.data == data].accuracy, CLASSES[data]
        if accuracy.mean() >= 3 / classes:
            learnt.append(data)
        row: dict[str, object] = {"Data": data, "IID FedAvg, %": points(*interval(accuracy), "")}
        rows.append(row | {"Three times chance": 300 // classes, "Judged": data in learnt})
    show("Data sets", rows)
    return learnt


def realised_skew(runs: pd.DataFrame) -> Iterable[dict[str, object]]:
    drawn = runs[(runs.arm == BASELINE) & runs.partition.str.startswith("dirichlet")]
    for partition, group in drawn.groupby("partition", sort=False):
        for data, each in group.groupby("data", sort=False):
            yield {
                "Partition": partition,
                "Data": data,
                "JS divergence": f"{each.js_global.min():.3f} to {each.js_global.max():.3f}",
                "Size CV": f"{each.size_cv.min():.2f} to {each.size_cv.max():.2f}",
                "FedAvg's mean": f"{each.client_mean.min():.1%} to {each.client_mean.max():.1%}",
            }


def rivals(runs: pd.DataFrame) -> list[str]:
    return list(runs.arm[runs.arm != BASELINE].unique())


def scores(runs: pd.DataFrame, arm: str, metric: str = "client_mean") -> pd.DataFrame:
    """One arm's scores: seeds are rows, settings are columns. A diverged run has NaN."""
    return runs[runs.arm == arm].pivot(index="seed", columns="setting", values=metric)


def differences(runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each arm's paired difference from the baseline in each setting, with its interval."""
    base = scores(runs, BASELINE, metric)
    rows = {
        (setting, arm): interval(scores(runs, arm, metric)[setting] - base[setting])
        for setting in runs.setting.unique()
        for arm in rivals(runs)
    }
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows), ["gain", "low", "high"])


def both_intervals(base: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """For each setting, the ends of the paired interval and of Welch's, which ignores pairing."""
    rows = []
    for setting in base:
        both = base[setting].notna() & other[setting].notna()
        pair = other[setting][both], base[setting][both]
        if both.sum() > 2:
            welch = stats.ttest_ind(*pair, equal_var=False).confidence_interval()
            rows.append([*stats.ttest_rel(*pair).confidence_interval(), *welch])
    return pd.DataFrame(rows, columns=["low", "high", "welch_low", "welch_high"])


def narrowing(base: pd.DataFrame, other: pd.DataFrame) -> float:
    """The mean over settings of log(the width of Welch's interval / that of the paired one)."""
    ends = both_intervals(base, other)
    return float(np.log((ends.welch_high - ends.welch_low) / (ends.high - ends.low)).mean())


def pairing(runs: pd.DataFrame) -> Iterable[dict[str, object]]:
    base = scores(runs, BASELINE)
    for arm in rivals(runs):
        other, count = scores(runs, arm), len(base)
        # Settings share their seeds, so the interval is a jackknife over seeds.
        left_out = np.array([narrowing(base.drop(seed), other.drop(seed)) for seed in base.index])
        half = stats.t.isf(0.025, count - 1) * np.sqrt((count - 1) * left_out.var())
        low, centre, high = np.exp(narrowing(base, other) + np.array([-half, 0, half]))
        ends = both_intervals(base, other)
        yield {
            "Arm": arm,
            "Unpaired width / paired width": f"{centre:.2f} [{low:.2f}, {high:.2f}]",
            "Settings": len(ends),
            "Paired interval excludes 0": ((ends.low > 0) | (ends.high < 0)).sum(),
            "Unpaired does": ((ends.welch_low > 0) | (ends.welch_high < 0)).sum(),
        }


def cases(metrics: dict[str, pd.DataFrame], chosen: pd.Series) -> Iterable[dict[str, object]]:
    for place in chosen.index[chosen]:
        cells = {f"{name}, points": points(*table.loc[place]) for name, table in metrics.items()}
        yield {"Setting": place[0], "Arm": place[1], **cells}


def defeats(runs: pd.DataFrame) -> Iterable[dict[str, object]]:
    settings, arms = runs.setting.unique(), runs.arm.unique()
    table = {arm: scores(runs, arm) for arm in arms}
    best = list(pd.DataFrame({arm: table[arm].mean() for arm in arms}).idxmax(axis=1))
    # Bonferroni's level over every pair of arms in every setting, since the worst is picked.
    level = 0.05 / (len(settings) * len(arms) * (len(arms) - 1) / 2)
    for arm in arms:
        gaps = {
            (setting, rival): interval(table[rival][setting] - table[arm][setting], level)
            for setting in settings
            for rival in arms
            if rival != arm
        }
        setting, rival = max(gaps, key=lambda key: np.nan_to_num(gaps[key][1], nan=-1))
        yield {
            "Arm": arm,
            "Diverged runs": (runs.status[runs.arm == arm] == "diverged").sum(),
            "Best mean in": best.count(arm),
            "Beaten in": len({key[0] for key, gap in gaps.items() if gap[1] > 0}),
            "Clearest defeat": f"{setting}, by {rival}",
            "Points": points(*gaps[setting, rival]),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs", type=Path, nargs="?", default=TABLE, help=f"a results folder; by default {TABLE}"
    )
    try:
        runs = read_runs(parser.parse_args().runs)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print("# Evidence on the four claims\n")
    print("Intervals are 95%. Only those of the last table are adjusted for their number.\n")
    runs = runs[runs.data.isin(learnt_sets(runs))]
    metrics = {name: differences(runs, column) for name, column in METRICS.items()}
    mean, tail, jain = metrics.values()

    show("1. Range over the seeds at one alpha", realised_skew(runs))
    show("1. Pairing, for the difference from FedAvg in the mean", pairing(runs))
    show(
        f"2. The mean fell, of {(jain.low > 0).sum()} comparisons in which Jain's index rose",
        cases(metrics, (jain.low > 0) & (mean.gain < 0)),
    )
    show(
        f"3. The tail did not clearly rise, of {(mean.low > 0).sum()} in which the mean did",
        cases(metrics, (mean.low > 0) & (tail.low <= 0)),
    )
    show(
        "3. The tail fell, and the mean did not clearly fall",
        cases(metrics, (tail.high < 0) & (mean.high >= 0)),
    )
    show("4. Settings won and lost on the mean, with simultaneous intervals", defeats(runs))


if __name__ == "__main__":
    main()
