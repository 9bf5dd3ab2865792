"""A seed keeps its partition, cohorts and batches in every version.

The digests below come from the released program, commit 00191e0. Never change one: neither a new
numerics version nor a new revision allows it.
"""

import hashlib

import h5py
import numpy as np
from program import run

PARTITIONS = {
    "iid": ({"name": "iid", "test": "local", "validation": 0.1}, "c4e652da80ed82d6"),
    "skewed": ({"name": "dirichlet", "alpha": 0.05, "min_samples": 1}, "25eedd1744931d27"),
    "dirichlet": ({"name": "dirichlet", "alpha": 0.5}, "c1948fe7e1fe26f8"),
    "balanced": ({"name": "dirichlet", "alpha": 30, "balance": True}, "0c02377bfb94f442"),
    "quantity": ({"name": "quantity", "sigma": 1.5}, "01f5e7ee4adee1eb"),
    "shards": ({"name": "shards"}, "0307aec08293dda2"),
    "labels": ({"name": "labels"}, "74a8c45898365a66"),
    "preferential": ({"name": "preferential", "clients": 4}, "37a4120d26f9a37d"),
}
QUICK = {"model": "logistic", "train": {"rounds": 1, "steps": 1}, "checkpoint": {"keep": "last"}}


def digest(values):
    return hashlib.blake2b(repr(values.tolist()).encode(), digest_size=8).hexdigest()


def test_partitions(tmp_path):
    arms = [{"label": label, **options} for label, (options, _) in PARTITIONS.items()]
    data = {"name": "synthetic", "samples": 3001, "features": 1}
    study = {"seeds": 4, "data": data, **QUICK, "compare": {"partition": arms}}
    found = run(tmp_path / "out", study).runs.groupby("arm").partition_digest.agg(digest)
    assert found.to_dict() == {label: pinned for label, (_, pinned) in PARTITIONS.items()}


def test_generated_labels_and_private_batches(tmp_path):
    data = {"name": "linear", "samples": 3001, "test_samples": 500, "noise": 1}
    study = {"seeds": 4, "data": data, "partition": "dirichlet", **QUICK, "method": "dp-sgd"}
    runs = run(tmp_path / "out", study | {"train": {"rounds": 2}}).runs
    assert digest(runs[["partition_digest", "train_samples"]].to_numpy()) == "0970a519824e1e63"


def test_cohorts_and_batches(tmp_path):
    """Each row's target is a unit vector, and each step halves the way to its batch's mean. So an
    update's binary digits spell out the order of the batches, and nothing is ever rounded."""
    with h5py.File(tmp_path / "data.h5", "w") as file:
        for split in ("train", "test"):
            file[f"{split}/features"], file[f"{split}/targets"] = np.zeros((60, 1)), np.eye(60)
    study = {
        "seeds": 4,
        "data": {"name": "file", "path": "data.h5"},
        "partition": {"name": "iid", "clients": 15, "min_samples": 1},
        "model": "mean",
        "loss": "squared",
        "train": {"rounds": 3, "cohort": 4, "epochs": 2, "batch": 2, "lr": 0.5},
        "checkpoint": {"keep": "all", "seconds": 1e6},
    }
    results, rows = run(tmp_path / "out", study), []
    for seed in range(4):
        with h5py.File(next(results.run_folder(seed=seed).glob("rounds-*.h5"))) as file:
            columns = [file["updates"][name][:] for name in ("round", "client", "values")]
        rows += sorted((np.column_stack(columns) + 0.0).tolist())
    assert digest(np.array(rows)) == "124a91345a47376d"
