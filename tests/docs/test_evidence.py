"""The scripts that prepare the data of the committed studies, and draw their findings."""

import re

import numpy as np
import pandas as pd
import pytest
from program import SMALL, benchmark_script, run
from scipy import stats


def test_copies_of_cifar_in_any_order_sort_alike(tmp_path):
    random = np.random.default_rng(0)
    splits = {
        "cifar10/cifar-10-batches-bin/data_batch_{}.bin": (5, 3073),
        "cifar10/cifar-10-batches-bin/test_batch.bin": (1, 3073),
        "cifar100/cifar-100-binary/train.bin": (1, 3074),
        "cifar100/cifar-100-binary/test.bin": (1, 3074),
    }
    rows = {name: random.integers(0, 256, (20, n), np.uint8) for name, (_, n) in splits.items()}
    for copy in "ab":
        for name, (files, _) in splits.items():
            for number, part in enumerate(np.split(random.permutation(rows[name]), files), 1):
                path = tmp_path / copy / name.format(number)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(part.tobytes())
        assert (
            benchmark_script(
                "sort_cifar.py", tmp_path / copy, tmp_path / f"{copy}-sorted"
            ).returncode
            == 0
        )
    for name, (files, size) in splits.items():
        first, second = (
            b"".join((tmp_path / copy / name.format(n + 1)).read_bytes() for n in range(files))
            for copy in ("a-sorted", "b-sorted")
        )
        assert first == second
        assert sorted(map(bytes, np.frombuffer(first, np.uint8).reshape(-1, size))) == sorted(
            map(bytes, rows[name])
        )
    missing = benchmark_script("sort_cifar.py", tmp_path / "none", tmp_path / "out")
    assert missing.returncode == 2 and "data_batch_1.bin: No such file" in missing.stderr


def test_a_picture_prints_the_interval_that_it_draws(tmp_path):
    arms = {"method": ["fedavg", "fedprox"]}
    stored = run(tmp_path / "pfllib", SMALL | {"seeds": 4, "compare": arms})
    drawn = benchmark_script(
        "draw_pictures.py", "pfllib-fedavg", "--results", tmp_path, "--out", tmp_path
    )
    assert (tmp_path / "pfllib-fedavg.png").stat().st_size > 0
    final = 100 * stored.runs[stored.runs.arm == "fedavg"].accuracy
    expected = [final.mean(), *stats.ttest_1samp(final, 0).confidence_interval()]
    printed = re.findall(r"[-\d.]+", drawn.stdout.splitlines()[-1].partition(":")[2])
    assert list(map(float, printed)) == pytest.approx(expected, rel=1e-3)


def test_claims_from_a_grid_run_in_parts_have_the_programs_intervals(tmp_path):
    table, expected = tmp_path / "personalization-runs.csv", {}
    skewed = [{"name": "dirichlet", "alpha": alpha} for alpha in (1, 0.3)]
    for place, partition in enumerate(["iid", *skewed, "iid"]):
        study = SMALL | {
            "seeds": 5,
            "compare": {"method": ["fedavg", "fedprox", "ditto"]},
            "sweep": {"data": [SMALL["data"]], "partition": [partition]},
        }
        stored = run(tmp_path / str(place), study)
        added = benchmark_script("personalization_runs.py", stored.folder, "--table", table)
        assert added.returncode == 0
        rows = stored.comparisons.query("metric == 'client_mean'")
        expected[str(partition)] = rows.set_index("arm")
    runs = pd.read_csv(table)
    assert set(runs.partition) == {"iid", "dirichlet(alpha=1)", "dirichlet(alpha=0.3)"}
    assert len(runs) == 3 * 3 * 5  # the part that came twice is there once
    runs.assign(data="mnist").to_csv(table, index=False)
    printed = benchmark_script("personalization_claims.py", table).stdout
    for arm in ("fedprox", "ditto"):
        ends = pd.DataFrame([rows.loc[arm] for rows in expected.values()])
        ratios = (ends.ci_unpaired_high - ends.ci_unpaired_low) / (ends.ci_high - ends.ci_low)
        assert f"| {arm} | {stats.gmean(ratios):.2f} [" in printed
    gains = sum((rows.ci_low > 0).sum() for rows in expected.values())
    assert gains > 0 and f"of {gains} in which the mean did" in printed

    names = [f"grid-{name}" for name in ("pairing", "jain", "tail", "winners")]
    drawn = benchmark_script("draw_pictures.py", *names, "--results", tmp_path, "--out", tmp_path)
    assert all((tmp_path / f"{name}.png").stat().st_size > 0 for name in names)
    by_setting, winners = drawn.stdout.split("grid-winners")
    assert by_setting.count("ditto: 3 marks") == 3
    best = [
        rows.mean_diff.idxmax() if rows.mean_diff.max() > 0 else "fedavg"
        for rows in expected.values()
    ]
    assert all(f"{arm}: {best.count(arm)} marks" in winners for arm in runs.arm.unique())
