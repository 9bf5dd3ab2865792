"""What attackers send, what becomes of messages that are not finite, and what the report says."""

import definitions as defined
import numpy as np
import pytest
from federation import (
    ATTACKERS,
    CLIENTS,
    FLIPPED,
    OWNERS,
    TRAIN,
    assert_close,
    attack,
    data,
    gradient,
    play,
    stored_rounds,
)
from program import SMALL, components, fedtrial, run, write_study

# Each attack, and what it sends given the honest messages.
FORGED = {
    "sign-flip": (attack("sign-flip"), lambda x: -x.mean(axis=0)),
    "ipm": (attack("ipm"), lambda x: -2 * x.mean(axis=0)),
    "ipm 1": (attack("ipm", tau=1), lambda x: -x.mean(axis=0)),
    "alie": (attack("alie"), lambda x: x.mean(axis=0) + 1.5 * x.std(axis=0, ddof=1)),
    "alie -1": (attack("alie", tau=-1), lambda x: x.mean(axis=0) - x.std(axis=0, ddof=1)),
    "alie 0": (attack("alie", tau=0), lambda x: x.mean(axis=0)),
}
RULES = [name for name in components("aggregate") if name != "mean"]


def honest_message(each, client, **labels):
    return -each.lr * gradient(each.start, client == OWNERS, **labels)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attacks")
    arms = {"none": {}} | {label: {"attack": own} for label, (own, _) in FORGED.items()}
    arms["uniform"] = {"attack": attack("ipm", tau=3), "train.weighting": "uniform"}
    arms["own"] = {"attack": attack("sign-flip", own=True)}
    arms["alone"] = {"attack": attack("ipm"), "train": TRAIN | {"cohort": 1, "rounds": 20}}
    arms["momentum"] = {"attack": attack("ipm"), "aggregate": {"client_momentum": 0.5}}
    arms["fednova"] = {"attack": attack("ipm"), "method": "fednova", "train.steps": 3}
    arms["fedavg"] = {"attack": attack("ipm"), "train.steps": 3}
    arms["label-flip"] = {"attack": attack("label-flip")}
    arms["infinity"] = {"attack": attack("infinity")}
    for rule in RULES:
        arms[f"infinity {rule}"] = {"attack": attack("infinity"), "aggregate": rule}
        arms[f"huge {rule}"] = {"attack": attack("noise", strength=1e30), "aggregate": rule}
    krum = {"name": "multi-krum", "tolerate": 3}
    arms["budget"] = {"attack": attack("infinity"), "aggregate": krum}
    arms["large"] = {"attack": attack("bias", strength=1e7), "aggregate": krum}
    arms["all"] = {"attack": {"name": "infinity", "attackers": "all"}, "aggregate": "median"}
    chances = [0 if client in ATTACKERS else 0.9 for client in range(CLIENTS)]
    dropouts = {"system": {"dropout": chances}, "train.rounds": 10}
    arms["dropouts"] = {"attack": attack("infinity"), "aggregate": "krum", **dropouts}
    return play(folder / "out", arms)


@pytest.mark.parametrize("label", FORGED)
def test_attackers_forge_from_the_honest_messages(results, label):
    for each in stored_rounds(results, label):
        honest = np.array([honest_message(each, i) for i in range(CLIENTS) if i not in ATTACKERS])
        assert_close(each.honest, honest)
        assert_close(each.forged, [FORGED[label][1](honest)] * 2)
        assert_close(each.step, each.weights @ each.messages)


def test_sign_flipping_is_ipm_at_1(results):
    assert results.row("sign-flip").model_digest == results.row("ipm 1").model_digest


def test_ipm_scales_the_mean(results):
    for each in stored_rounds(results, "uniform"):
        assert_close(each.step, each.honest.mean(axis=0) * (CLIENTS - 2 - 2 * 3) / CLIENTS)


@pytest.mark.parametrize(("label", "tau"), [("own", 1), ("alone", 2)])
def test_an_attacker_who_hears_nobody_reverses_its_own_message(results, label, tau):
    rounds = stored_rounds(results, label)
    assert any(len(each.forged) for each in rounds)
    for each in rounds:
        for client, message in zip(each.clients, each.messages, strict=True):
            assert_close(
                message, honest_message(each, client) * (-tau if client in ATTACKERS else 1)
            )


def test_an_attack_comes_after_momentum_and_the_method_s_scale(results):
    for each in stored_rounds(results, "momentum"):
        assert_close(each.forged, [-2 * each.honest.mean(axis=0)] * 2)
    np.testing.assert_allclose(results.model("fednova"), results.model("fedavg"), atol=1e-6)


def test_label_flippers_train_on_reversed_labels(results):
    for each in stored_rounds(results, "label-flip"):
        assert_close(each.messages, [honest_message(each, i, labels=FLIPPED) for i in each.clients])


def test_flipping_twice_is_honest(results, tmp_path):
    keys = {"data": data(tmp_path / "flipped.h5", FLIPPED)}
    twice = play(tmp_path / "out", {"twice": {"attack": attack("label-flip")}}, **keys).row()
    assert (twice.model_digest, twice.loss) == tuple(results.row("none")[["model_digest", "loss"]])


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_discards_what_is_not_finite_or_too_large(results, rule):
    infinite, huge = results.row(f"infinity {rule}"), results.row(f"huge {rule}")
    assert infinite.status == huge.status == "done"
    assert infinite.model_digest == huge.model_digest
    assert infinite.discarded_messages == huge.discarded_messages == 2 * TRAIN["rounds"]
    rounds = results.rounds[results.rounds.run == huge.run]
    assert list(rounds.discarded_messages[rounds["round"] > 0]) == [2] * TRAIN["rounds"]
    assert rounds.train_loss.max() < 2


def test_discarded_messages_count_towards_tolerate(results):
    for each in stored_rounds(results, "budget"):
        assert np.isposinf(each.forged).all()
        assert_close(each.step, defined.multi_krum(each.honest, 1))
    # These fit the sums, but their deviations in the accounts do not. Krum ranks them last.
    assert results.row("large").discarded_messages == 0
    assert_close(results.model("large"), results.model("budget"))


@pytest.mark.parametrize("label", ["infinity", "all"])
def test_the_mean_diverges_and_so_does_a_round_without_a_sound_message(results, label):
    assert tuple(results.row(label)[["status", "diverged_round"]]) == ("diverged", 1)


def test_a_round_in_which_only_attackers_report_takes_no_step(results):
    rounds = stored_rounds(results, "dropouts")
    assert any(len(each.forged) and not len(each.honest) for each in rounds)
    for each in rounds:
        assert_close(each.step, defined.krum(each.honest, 99) if len(each.honest) else 0)


def test_the_honest_clients_columns(results):
    row = results.row("label-flip")
    clients = results.clients[results.clients.run == row.run]
    assert list(clients.client[clients.attacker == 1]) == ATTACKERS
    honest = clients[clients.attacker == 0]
    assert row.honest_client_mean == pytest.approx(honest.accuracy.mean())
    assert row.honest_client_worst == row.honest_client_tail == honest.accuracy.min()
    assert row.honest_loss == pytest.approx(np.average(honest.loss, weights=honest.n_test))


def test_a_study_of_robustness_reports_on_the_honest_and_not_on_payments(tmp_path):
    attacks = [{"label": "calm", "noise": 0}, {"noise": 50}, "infinity", "label-flip"]
    study = {**SMALL, "seeds": 2, "compare": {"attack": attacks}}
    results = run(tmp_path / "out", study | {"sweep": {"aggregate": ["mean", "krum"]}})
    text = " ".join(fedtrial("report", results.folder).stdout.split())
    assert not any(word in text for word in ("pay", "reward", "rivals", "charge", "nan"))
    assert text.count("Honest clients' accuracy in percent") == 2
    assert text.count("The server discarded messages") == 1
    runs = results.runs[(results.runs.arm == "calm") & (results.runs["aggregate"] == "mean")]
    overview = text[text.index("The honest clients in every setting") :]
    assert f"aggregate=mean {100 * runs.honest_client_mean.mean():.2f} " in overview
    assert overview.count(") diverged") == 1


BATCHNORM = {"model": {"layers": [{"dense": 5}, "batchnorm"]}}
REGRESSION = {"data": "gaussian", "partition": "natural", "model": "mean", "loss": "squared"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"aggregate": {"name": "krum", "tolerate": 2}}, "gets 4 in a round, so tolerate may be"),
        ({"aggregate": {"name": "trimmed-mean", "tolerate": "50%"}}, "may be at most 1"),
        ({"aggregate": {"name": "bulyan", "tolerate": 1}}, "4 x tolerate + 3 messages"),
        ({"aggregate": {"before": "nnm", "tolerate": 2}}, "nnm needs at least"),
        ({"aggregate": {"name": "krum", "tolerate": 1, "before": "bucketing"}}, "gets 2 in"),
        ({"aggregate": {"before": "buckets"}}, "unknown mixing 'buckets'"),
        ({"aggregate": "fltrust", "method": "dp-sgd"}, "trains the server on a clean copy"),
        ({"aggregate": "centred-clipping", **BATCHNORM}, "running variance below 0"),
        ({"attack": "label-flip", **REGRESSION}, "needs classes"),
        (
            {"attack": "alie", "mechanism": {"noisy-reply": 1}, "train": {"cohort": "all"}},
            "noise or bias",
        ),
    ],
)
def test_refusals(tmp_path, keys, message):
    path = write_study(tmp_path / "study.yaml", SMALL | keys)
    said = fedtrial("plan", path, status=2).stderr
    assert said.startswith(f"fedtrial: {path}:") and message in said
