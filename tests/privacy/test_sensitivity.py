"""Everything that `protect` accepts has the stated sensitivity, and no way around the noise.

Two neighbouring studies run in a build that records each sum before its noise, and then replaces
the sum by noise alone. If all that the observer sees is then the same in both, the noisy sums are
its only way to the data. And the recorded sums must differ by no more than the accounts assume.
The components come from `fedtrial list`, so a new one is covered unasked.
"""

import re
from pathlib import Path

import h5py
import numpy as np
import program
import pytest
from arms import Arm, own_data
from numpy.testing import assert_allclose, assert_array_equal
from private import changed, gaussian_epsilon
from program import components, fedtrial, run, write_study

TAPPED = Path(program.PROGRAM).parent / "tests" / "privacy" / "tapped"
SIZES, FEATURES, CLIP, TARGET = [9, 14, 11, 17, 10, 12, 13, 15], 6, 0.01, 0

NORMED = {"layers": [{"dense": 8}, {"groupnorm": 2}]}
# Once its last bias is frozen, a record of zeros has no gradient.
BARE = {"layers": [{"dense": 8, "bias": False}]}
OTHERS = [
    *({kind: name} for kind in ("aggregate", "compress") for name in components(kind)[1:]),
    {"select": {"name": "power-of-choice", "candidates": "all"}},
    *({"attack": {"name": name, "client": [3]}} for name in ("label-flip", "sign-flip", "alie")),
    {"aggregate": {"name": "mean", "client_momentum": 0.5}},
    {"compress": {"name": "sign", "vote": 0.01}},
    {"system": {"dropout": 0.1, "deadline": 1000}},
    {"train.optimizer": "adam"},
    {"train.momentum": 0.5},
]
ARMS = [{"method": name} for name in components("method")] + OTHERS


def data(folder, record=None):
    """With `record`, that takes the place of the target's first one, in a class new to it."""
    rng = np.random.default_rng(0)
    clients = [
        (rng.normal(size=(n, FEATURES)).astype(np.float32), rng.integers(0, 3, n)) for n in SIZES
    ]
    clients[TARGET][1][:] %= 2
    test = [(x.copy(), y.copy()) for x, y in clients]
    if record is not None:
        clients[TARGET][0][0], clients[TARGET][1][0] = record, 2
    folder.mkdir()
    return own_data(folder, clients, test)


def with_arms(study, arms):
    labelled = [{"label": f"arm {ARMS.index(arm)}", **arm} for arm in arms]
    kept = {"evaluate": {"every": 0}, "checkpoint": {"keep": "all", "seconds": 1e6}}
    return {"seeds": 1, **study, **kept, "compare": {"arms": labelled}}


def sort_out(folder, study):
    """The arms that the study accepts, and the reasons for which it refuses the others."""
    accepted, refusals = [], []
    for arm in ARMS:
        path = write_study(folder / "one.yaml", with_arms(study, [arm]))
        done = fedtrial("plan", path, status=None)
        assert done.returncode in (0, 2), done.stderr
        (refusals if done.returncode else accepted).append(done.stderr or arm)
    return accepted, refusals


def tap(folder, study, arms):
    """For each arm: what it stored, its sums before their noise, and the noise's deviations."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "PROGRAM", str(TAPPED))
        results = run(folder / "out", with_arms(study, arms))
    for arm in arms:
        label = f"arm {ARMS.index(arm)}"
        floats = np.fromfile(results.run_folder(label) / "taps", np.float32).astype(float)
        rows = floats.reshape(-1, int(floats[0]) + 2) if len(floats) else np.empty((0, 3))
        yield Arm(results, label), rows[:, 2:], rows[:, 1]


def assert_same(one, other, group, arm):
    for name, column in one.stored.get(group, {}).items():
        assert_array_equal(column, other.stored[group][name], err_msg=f"{arm}: {group}/{name}")


RECORDS = {
    "model": NORMED,
    "train": {"rounds": 8, "batch": "all", "lr": 0.1, "freeze": "*.bias"},
    "privacy": {"protect": "records", "budget": 0.01, "clip": CLIP},
}


@pytest.fixture(scope="module")
def arms_for_records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    arms, refusals = sort_out(folder, RECORDS | data(folder / "data"))
    for sound in ("fedavg", "scaffold", "fedsam", "moon", "ditto", "fedrep", "pfedme", "mfpg"):
        assert {"method": sound} in arms
    assert [
        text for text in refusals if not re.search("privacy cannot|(be|is) private", text)
    ] == []
    return arms


@pytest.mark.parametrize(
    ("neighbours", "batch", "model", "record", "sensitivity"),
    [("replace-one", "all", NORMED, 5, 2 * CLIP), ("add-remove", 4, BARE, 0, CLIP)],
)
def test_one_record(tmp_path, arms_for_records, neighbours, batch, model, record, sensitivity):
    study, arms = changed(RECORDS, model=model, train={"batch": batch}), arms_for_records
    first, second = study | data(tmp_path / "a"), study | data(tmp_path / "b", record)
    pairs = zip(tap(tmp_path / "a", first, arms), tap(tmp_path / "b", second, arms), strict=True)
    for arm, ((one, sums, deviations), (other, other_sums, _)) in zip(arms, pairs, strict=True):
        for group in ("models", "updates", "snapshots"):
            assert_same(one, other, group, arm)
        stated = one.clients.loc[TARGET]
        assert one.summary.neighbours == neighbours
        apart = np.linalg.norm(sums - other_sums, axis=1)
        assert (apart <= sensitivity * (1 + 1e-4)).all(), arm
        assert_allclose(deviations[apart > 0], stated.noise_multiplier * CLIP, 1e-6, err_msg=arm)
        if not len(sums):
            assert stated.epsilon_server == 0, arm
            continue
        assert apart.max() > 0.99 * CLIP, arm
        if batch == "all":  # every sum of the target's holds the record, and must be charged
            mu = np.sqrt(np.sum((sensitivity / deviations[apart > 0]) ** 2))
            assert gaussian_epsilon(mu) <= stated.epsilon_server * (1 + 1e-6), arm


def test_one_client(tmp_path):
    study = {
        **data(tmp_path / "a", 1e3),
        "model": NORMED,
        "train": {"rounds": 40, "cohort": 1, "batch": 4, "lr": 0.1},
        "privacy": {"protect": "clients", "budget": 0.25, "clip": CLIP},
    }
    arms, refusals = sort_out(tmp_path, study)
    for sound in ("fedavg", "fedprox", "fedadam", "fedsam", "ditto", "fedper"):
        assert {"method": sound} in arms
    reasons = "privacy cannot|be private|protects records"
    assert [text for text in refusals if not re.search(reasons, text)] == []
    (tmp_path / "b").mkdir()
    without = changed(study, train={"exclude": [TARGET]})
    pairs = zip(tap(tmp_path / "a", study, arms), tap(tmp_path / "b", without, arms), strict=True)
    for arm, ((one, sums, deviations), (other, other_sums, _)) in zip(arms, pairs, strict=True):
        assert_same(one, other, "models", arm)
        sent = one.stored["updates"]
        stays = sent["client"] != TARGET
        assert_array_equal(sent["values"][stays], other.stored["updates"]["values"], err_msg=arm)
        # In some round the target is alone, so that its absence empties the cohort.
        assert set(sent["round"]) > set(sent["round"][stays])
        assert_allclose(deviations, [one.clients.noise_multiplier[TARGET] * CLIP] * 40, 1e-6)
        apart = np.linalg.norm(sums - other_sums, axis=1)
        assert (apart <= CLIP * (1 + 1e-4)).all(), arm
        assert apart.max() > 0.99 * CLIP or one.summary.epsilon_models == 0, arm


def test_nothing_reads_past_input_noise(tmp_path):
    """The noise is 50,000 times the features, so only a way around it can tell two sets apart."""
    study = {
        "model": NORMED,
        "train": {"rounds": 4, "batch": 4, "lr": 0.1},
        "privacy": {"protect": "records", "noise": "input", "radius": 2e-5, "budget": 1.6e-9},
    }
    # At this budget the pull of the first two diverges. Adam magnifies any tiny change of a row.
    unstable = [{"method": "mfep"}, {"method": "mfpg"}, {"train.optimizer": "adam"}]
    ours, theirs = data(tmp_path / "ours"), data(tmp_path / "theirs")
    with h5py.File(theirs["data"]["path"], "r+") as file:
        file["train/features"][...] = -file["train/features"][...]
    arms, refusals = sort_out(tmp_path, study | ours)
    assert {"method": "fedproto"} in arms and {"method": "ifca"} in arms
    arms = [arm for arm in arms if arm not in unstable]
    assert any("fltrust, which trains the server" in text for text in refusals)
    one, other = (
        run(tmp_path / name / "out", with_arms(study | source, arms))
        for name, source in (("ours", ours), ("theirs", theirs))
    )
    for arm in arms:
        label = f"arm {ARMS.index(arm)}"
        first, second = (Arm(results, label) for results in (one, other))
        moved = np.linalg.norm(first.models[-1] - first.models[0])
        # A compressor's rounding can tip, by about 0.001 of that. Clean rows make it about 0.2.
        assert np.linalg.norm(first.models[-1] - second.models[-1]) <= 0.01 * moved, arm
        assert first.summary.train_loss == pytest.approx(second.summary.train_loss, 1e-3), arm
