import shutil

import h5py
import images
import numpy as np
import program
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import log_softmax

import fedtrial

# Over ten layers, so that sorting their numbers as text would show.
DEEP = {"layers": [{"dense": 20 + k} for k in range(11)]}
CONVOLVED = {"layers": [{"conv": 4, "kernel": 3}, {"groupnorm": 2}, "pool", {"dense": 7}]}


def forward(weights, x):
    """A plain reading of the arrays, in double precision. A groupnorm is followed by a pool."""
    count = sum(key.endswith("weight") for key in weights)
    for k in range(count):
        w, b = weights[f"{k}.weight"].astype(float), weights.get(f"{k}.bias", 0)
        if w.ndim == 4:
            windows = sliding_window_view(x, w.shape[2:], axis=(2, 3))
            x = np.einsum("nchwij,ocij->nohw", windows, w) + b[:, None, None]
        elif w.ndim == 1:
            groups = x.reshape(len(x), 2, -1)
            centred = groups - groups.mean(2, keepdims=True)
            x = (centred / np.sqrt(groups.var(2, keepdims=True) + 1e-5)).reshape(x.shape)
            x = np.maximum(x * w[:, None, None] + b[:, None, None], 0)
            x = x.reshape(*x.shape[:2], x.shape[2] // 2, 2, -1, 2).max((3, 5))
        else:
            x = x.reshape(len(x), -1) @ w.T + b
            x = np.maximum(x, 0) if k < count - 1 else x
    return x


def same(a, b):
    return list(a) == list(b) and all(np.array_equal(a[key], b[key]) for key in a)


def test_weights_of_every_round_give_the_stored_losses(tmp_path):
    models = [{"name": "logistic", "bias": False}, DEEP, CONVOLVED]
    results, x, labels = images.train(tmp_path, models, side=8, rounds=3)

    def losses(weights):
        return -log_softmax(forward(weights, x), axis=1)[np.arange(len(x)), labels]

    for run in results.runs.run:
        images.assert_stored_losses(results, run, losses(results.weights(run)))
    assert len(results.rounds) == 9
    for row in results.rounds.itertuples():
        computed = losses(results.weights(row.run, row.round)).mean()
        assert computed == pytest.approx(row.loss, rel=1e-6)


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    """A run, its replay from round 2, and that one's replay from round 3, which keeps little."""
    folder = tmp_path_factory.mktemp("family")
    program.run(folder / "0", program.SMALL)
    changes = [["train.lr=0.2"], ["train.lr=0.01", "train.rounds=6", "checkpoint.keep=last"]]
    for k, settings in enumerate(changes):
        (parent,) = (folder / str(k) / "runs").iterdir()
        flags = [word for setting in settings for word in ("--set", setting)]
        program.fedtrial("replay", parent, "--from", k + 2, *flags, "--out", folder / str(k + 1))
    return folder


def weights(folder, round=None):
    results = fedtrial.load(folder)
    return results.weights(results.runs.run.iloc[0], round)


def test_rounds_before_a_branch_are_the_parents(family):
    first, second, third = (family / name for name in "012")
    for round in (0, 1, 2):
        assert same(weights(third, round), weights(first, round))
    assert not same(weights(first, 0), weights(first, 1))
    assert same(weights(third, 3), weights(second, 3))
    assert not same(weights(third, 3), weights(first, 3))
    assert same(weights(third, 6), weights(third))


def test_a_round_that_is_not_there_is_named(family):
    with pytest.raises(ValueError, match="round 5 was not kept; its segments hold round 6"):
        weights(family / "2", 5)
    for round in (-1, 7):
        with pytest.raises(ValueError, match=f"no round {round}; ask for a round from 0 to 6"):
            weights(family / "2", round)
    with pytest.raises(ValueError, match="no finished run"):
        fedtrial.load(family / "0").weights("0123")


def test_a_moved_parent_is_asked_for_and_can_be_linked(family, tmp_path):
    expected = weights(family / "0", 1)
    child = shutil.copytree(family / "1", tmp_path / "child")
    moved = (family / "0").rename(tmp_path / "moved")
    try:
        with pytest.raises(ValueError, match="round 1 is its parent's, which is no longer at"):
            weights(child, 1)
        (parent,) = (moved / "runs").iterdir()
        (child / "runs" / parent.name).symlink_to(parent)
        assert same(weights(child, 1), expected)
    finally:
        moved.rename(family / "0")


def test_a_diverged_run_has_only_its_earlier_rounds(tmp_path):
    unstable = {"rounds": 50, "lr": 0.1, "weight_decay": 30}  # each step doubles the weights
    stored = program.run(tmp_path / "out", program.SMALL | {"train": unstable})
    last = stored.row().diverged_round - 1
    with pytest.raises(ValueError, match=f"diverged in round {last + 1}; .* from 0 to {last}"):
        weights(tmp_path / "out")
    assert last > 0
    assert all(np.isfinite(array).all() for array in weights(tmp_path / "out", last).values())


def test_a_study_starts_from_saved_weights(family, tmp_path):
    start = weights(family / "0", 3)
    fedtrial.save_weights(tmp_path / "start.h5", start)
    model = program.SMALL["model"] | {"weights": "start.h5"}
    program.run(tmp_path / "out", program.SMALL | {"model": model})
    assert same(weights(tmp_path / "out", 0), start)


def test_saved_layers_follow_the_mapping_or_their_numbers(tmp_path, load):
    arrays = [np.full((2, 3), 0.1), np.ones(2, int), np.full((4, 2), 0.2)]
    expected = ["model/0/weight", "model/0/bias", "model/1/weight"]
    for names, order in [
        (["z.fc.weight", "z.fc.bias", "a.weight"], [0, 1, 2]),
        (["2.weight", "2.bias", "10.weight"], [2, 1, 0]),
    ]:
        fedtrial.save_weights(tmp_path / "w.h5", {names[i]: arrays[i] for i in order})
        stored = load(tmp_path / "w.h5")
        assert set(stored) == set(expected)
        for name, array in zip(expected, arrays, strict=True):
            assert stored[name].dtype == np.float32
            np.testing.assert_array_equal(stored[name], array.astype(np.float32))
    with h5py.File(tmp_path / "w.h5") as file:
        assert file.attrs["format_version"] == 2


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "must map names"),
        ([np.ones((2, 2))], "must map names"),
        ({"bn.running_mean": [0.0]}, "statistics, but no weight"),
        ({"0.gain": [0.0]}, "holds such a tensor"),
        ({"0.weight": [[np.nan]]}, "NaN"),
        ({"0.weight": [[1e39]]}, "past float32"),
        ({"0.weight": [["a"]]}, "not an array of real numbers"),
        ({"0.weight": np.ones((2, 2, 2))}, "has the shape"),
        ({"0.weight": np.ones((3, 2)), "0.bias": np.ones(2)}, "does not fit"),
    ],
)
def test_bad_weights_write_nothing(tmp_path, given, cause):
    with pytest.raises(ValueError, match=cause):
        fedtrial.save_weights(tmp_path / "w.h5", given)
    assert not list(tmp_path.iterdir())
