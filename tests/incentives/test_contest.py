"""Attacks, accounts and rules on a network, against NumPy on the stored updates."""

import h5py
import numpy as np
import pytest
from program import SMALL, components, fedtrial, run, write_study
from pytest import approx
from scipy import stats

ATTACK = {"name": "noise", "strength": 3, "attackers": 2}
REPLY = {"name": "noisy-reply", "penalty": 0.01}
EVERYONE = {"train": {**SMALL["train"], "cohort": "all"}}
RULES = {
    "mean": lambda updates, weights: weights @ updates,
    "median": lambda updates, _: np.median(updates, axis=0),
    "trimmed-mean": lambda updates, _: stats.trim_mean(updates, 0.25, axis=0),
}


def stored_rounds(results, arm=None):
    """For each round: its clients, their weights and updates, and the model after it."""
    names = ["updates/" + name for name in ("round", "client", "weight", "values")]
    for path in sorted(results.run_folder(arm).glob("rounds-*.h5")):
        with h5py.File(path) as file:
            rounds, *columns = (file[name][:] for name in names)
            for number, model in zip(file["models/round"], file["models/values"], strict=True):
                yield *(column[rounds == number] for column in columns), model


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("redistribute", [True, False])
def test_steps_and_accounts(tmp_path, rule, redistribute):
    results = run(
        tmp_path / "out",
        {
            **SMALL,
            "train.lr_decay": 0.8,
            "attack": {**ATTACK, "lambda": 0.5},
            "mechanism": {"name": "payments", "penalty": 0.3, "redistribute": redistribute},
            "aggregate": {"trimmed-mean": 0.25} if rule == "trimmed-mean" else rule,
            "checkpoint": {"keep": "all"},
        },
    )
    before, deviation, net = results.model(when="initial"), np.zeros(6), np.zeros(6)
    for t, (members, weights, updates, after) in enumerate(stored_rounds(results)):
        step = RULES[rule](updates.astype(float), weights)
        assert after - before == approx(step, abs=1e-7)
        squares = np.sum((updates - step) ** 2, axis=1) / (0.05 * 0.8**t) ** 2
        deviation[members] += squares
        net[members] += [own - np.delete(squares, i).mean() for i, own in enumerate(squares)]
        before = after
    clients, row = results.clients, results.row()
    assert t == 3
    assert clients.deviation.to_numpy() == approx(deviation, rel=1e-5)
    assert clients.net_deviation.to_numpy() == approx(net, abs=1e-5 * deviation.max())
    charge = clients.net_deviation if redistribute else clients.deviation
    assert (clients.payment == 0.3 * charge).all()

    attacks = clients.attacker == 1
    for client in clients.itertuples():
        rivals = clients[~attacks] if client.attacker else clients.drop(client.Index)
        rival_loss = np.average(rivals.loss, weights=rivals.n_test)
        assert client.reward == approx(rival_loss - 0.5 * client.loss - client.payment)
    own = np.average(clients.loss[attacks], weights=clients.n_test[attacks])
    assert (row.attackers, row.attacker_loss) == (2, approx(own))
    assert row.attacker_charge == approx(charge[attacks].mean())
    assert row.attacker_reward == approx(row.rival_loss - 0.5 * own - 0.3 * row.attacker_charge)
    honest = [row.honest_charge_mean, row.honest_charge_std, row.honest_charge_max]
    assert honest == approx(list(charge[~attacks].agg(["mean", "std", "max"])))


def test_payments_sum_to_zero_in_each_round(tmp_path):
    # A shorter run is the start of a longer one, so its payments are those up to its last round.
    sweep = {"train.rounds": [1, 2, 3, 4, 5], "aggregate": ["mean", "median"]}
    study = {**SMALL, "attack": ATTACK, "mechanism": {"payments": 2}, "sweep": sweep}
    for _, payments in run(tmp_path / "out", study).clients.groupby("run").payment:
        assert abs(payments.sum()) < 1e-14 * payments.abs().sum()
        assert payments.max() > 1


@pytest.mark.parametrize("attack", ["noise", "bias"])
@pytest.mark.parametrize("method", ["fedavg", "fednova"])
def test_strength_is_the_norm_in_the_gradient(tmp_path, attack, method):
    # No width is a multiple of 16, so there is much padding.
    study = {
        **SMALL,
        "model": {"layers": [{"dense": 67}, {"dense": 67}]},
        "train": {"rounds": 1, "batch": 16, "lr": 0.05},
        "method": method,
        "checkpoint": {"keep": "all"},
        "compare": {"attack": ["none", {attack: 3, "client": [4, 1]}]},
    }
    results = run(tmp_path / "out", study)
    (members, _, honest, _), (_, _, sent, _) = (
        next(stored_rounds(results, arm)) for arm in ("none", attack)
    )
    attacks = np.isin(members, [1, 4])
    assert (sent[~attacks] == honest[~attacks]).all()
    steps = np.ceil(results.clients.n_train[:6].to_numpy()[members] / 16)[:, None]
    added = (sent - honest / (steps if method == "fednova" else 1))[attacks] / 0.05
    assert np.linalg.norm(added, axis=1) == approx(3, rel=0.03 if attack == "noise" else 1e-4)
    assert added[0] @ added[1] / 9 == approx(int(attack == "bias"), abs=0.05)


def test_attackers_are_nested_and_never_excluded(tmp_path):
    study = {**SMALL, "seeds": 4, "train.exclude": [2], "attack": {"noise": 1}}
    results = run(tmp_path / "out", {**study, "compare": {"attack.attackers": [1, "60%", "all"]}})
    attackers = results.clients[results.clients.attacker == 1].groupby("run").client.agg(set)
    singles = set()
    for _, runs in results.runs.groupby("seed"):
        one, three, everyone = attackers[runs.run]
        assert one < three < everyone == {0, 1, 3, 4, 5}
        assert (len(one), len(three)) == (1, 3)
        singles |= one
    assert len(singles) > 1


def accepts(tmp_path, study):
    done = fedtrial("plan", write_study(tmp_path / "plan.yaml", study), status=None)
    assert done.returncode in (0, 2)
    return done.returncode == 0


def test_every_shared_method_composes(tmp_path):
    base = {**SMALL, **EVERYONE}
    methods = [
        name
        for name in components("method")
        if accepts(tmp_path, {**base, "method": name, "mechanism": {"noisy-reply": 0}})
    ]
    assert {"fedavg", "fedprox", "scaffold", "fednova", "fedadam", "qffl", "ditto"} < set(methods)
    base["compare"] = {"method": methods}
    plain = run(tmp_path / "plain", base).runs

    # Watching changes nothing, and neither does a reply without noise.
    watched = run(tmp_path / "watched", {**base, "attack": {"noise": 0}, "mechanism": "payments"})
    assert list(watched.runs.model_digest) == list(plain.model_digest)
    assert (watched.clients.deviation > 0).all()
    replied = run(tmp_path / "replied", {**base, "mechanism": {"noisy-reply": 0}}).runs
    assert replied.loss.to_numpy() == approx(plain.loss.to_numpy(), rel=1e-4)

    # The median withstands what wrecks the mean.
    attacked = {**base, "attack": {"bias": 1000}, "sweep": {"aggregate": ["mean", "median"]}}
    mean, median = (runs for _, runs in run(tmp_path / "out", attacked).runs.groupby("aggregate"))
    assert (median.global_loss < 1.5).all()
    assert not (mean.set_index("arm").global_loss[["fedavg", "scaffold", "fednova"]] < 10).any()


def test_an_attacker_who_ignores_the_reply_learns_alone(tmp_path):
    attack = {"noise": 5, "client": [2], "lambda": 1, "ignore_reply": True}
    alone = run(tmp_path / "alone", {**SMALL, **EVERYONE, "method": "local"})
    deaf = run(tmp_path / "deaf", {**SMALL, **EVERYONE, "attack": attack, "mechanism": REPLY})
    assert deaf.clients.loss[2] == approx(alone.clients.loss[2], rel=1e-5)


@pytest.mark.parametrize("rule", ["mean", "median"])
def test_an_attack_that_blows_up_is_a_diverged_run(tmp_path, rule):
    # Past the range of the deviations, of the updates' sum, and of floats once it is squared.
    study = {
        **SMALL,
        **EVERYONE,
        "aggregate": rule,
        "attack": {"name": "noise", "attackers": "all"},
    }
    sweep = {"attack.strength": [3e7, 1e12, 1e30]}
    runs = run(tmp_path / "out", {**study, "sweep": sweep}).runs
    assert (runs.status == "diverged").all()
    assert (runs.diverged_round == 1).all()
    assert runs.attacker_reward.isna().all()


def test_silos_pool_the_data_s_clients_in_turn(tmp_path):
    data = {"name": "gaussian", "samples": 70, "test_samples": 70, "clients": 7}
    study = {"data": data, "model": "mean", "loss": "squared"}
    results = run(tmp_path / "out", {**study, "partition": {"name": "natural", "silos": 3}})
    assert list(results.clients.n_train) == list(results.clients.n_test) == [30, 20, 20]
    assert not accepts(tmp_path, {**study, "partition": {"name": "natural", "silos": 8}})


COPY = {"noise": 1, "private_copy": True}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"mechanism": "payments", "train.cohort": 2}, "at least 3 players, not 2"),
        ({**EVERYONE, "mechanism": "payments", "train.exclude": [0, 1, 2, 3]}, "players, not 2"),
        ({"mechanism": "payments", "train.cohort": 3, "train.exclude": [0]}, "players, not 2"),
        ({"mechanism": {"payments": -0.1}}, "penalty takes a number from 0"),
        ({"mechanism": {"payments": 1, "schedule": "convex", "curvature": 50}}, "curvature <= 2"),
        ({"mechanism": REPLY}, "needs `cohort: all`"),
        (
            {**EVERYONE, "mechanism": REPLY, "attack": {"noise": 1, "lambda": 0.03}},
            "6 players need lambda > 1/(N-1)^2 = 0.04",
        ),
        ({"attack": "noise"}, "needs the option 'strength'"),
        ({"attack": {"noise": 1, "attackers": 7}}, "more than the 6 clients"),
        ({"attack": {"noise": 1, "client": [6]}}, "there is no client 6"),
        ({"attack": {"noise": 1, "client": [1, 1]}}, "client 1 is listed twice"),
        ({"attack": {"noise": 1, "client": [1]}, "train.exclude": [1]}, "client 1 is excluded"),
        ({"attack": {**ATTACK, "client": [1]}}, "not both"),
        ({"attack": {"noise": 1}, "train.exclude": [0, 1, 2, 3, 4]}, "needs a rival"),
        ({"attack": {"noise": 1, "ignore_reply": True}}, "needs `mechanism: noisy-reply`"),
        ({"attack": COPY}, "needs `cohort: all`"),
        ({**EVERYONE, "attack": COPY, "aggregate": "median"}, "cannot go with median, which does"),
        ({**EVERYONE, "attack": COPY, "method": "fedadam"}, "cannot go with fedadam, which does"),
        ({**EVERYONE, "attack": COPY, "method": "ditto"}, "ditto, which keeps state"),
        ({**EVERYONE, "attack": COPY, "method": "dp-sgd"}, "which trains a client twice"),
        ({"mechanism": "payments", "method": "local"}, "local, which sends no messages"),
        ({"aggregate": {"trimmed-mean": 0.5}}, "from 0 to below 0.5"),
    ],
)
def test_refusals(tmp_path, more, message):
    path = write_study(tmp_path / "study.yaml", {**SMALL, **more})
    said = fedtrial("run", path, "--out", tmp_path / "out", status=2).stderr
    assert message in said
    assert "study.yaml:" in said
    assert not (tmp_path / "out" / "runs").exists()


def test_training_says_that_it_does_not_play_the_closed_game(tmp_path):
    path = write_study(tmp_path / "study.yaml", {**SMALL, "game": "honesty"})
    assert fedtrial("plan", path).stderr.count("only `fedtrial solve` plays") == 1
