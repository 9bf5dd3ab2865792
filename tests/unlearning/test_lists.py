"""Several requests, one after the other, and several backdoors."""

import formulas
import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from program import Results, fedtrial, run, write_study
from studies import TOLERANCE, Rows, Stored, blobs, compare, write_data

COUNTS = [[9, 3, 0, 2], [2, 12, 5, 0], [1, 0, 7, 3], [0, 2, 2, 5], [6, 6, 6, 7]]
NETWORK = formulas.Network(6, 8, 4)
TRAIN = {"rounds": 6, "epochs": 3, "batch": "all", "lr": 0.2, "lr_decay": 1}
TRAIN |= {"momentum": 0, "weight_decay": 0.02, "weighting": "samples"}
ARMS = {name: {"name": name} for name in (*formulas.METHODS, "retrain", "none")}
ARMS["reset"] |= {"draws": 0}
# The second follows more training, and the third follows the second at once.
REQUESTS = [{"client": 1, "round": 2}, {"client": 3, "round": 5}, {"client": 2, "round": 5}]


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("three"), np.random.default_rng(0)
    rows = blobs(rng, COUNTS)
    study = write_data(folder, rows, blobs(rng, 3 * np.array(COUNTS)))
    study |= {"model": {"layers": [{"dense": 8}]}, "train": TRAIN, "forget": REQUESTS}
    return rows, study, compare(folder, study, ARMS)


def federation(rows, left, leaving):
    here = ~np.isin(rows.owner, left)
    x, y, owner = rows.x[here], rows.y[here], rows.owner[here]
    return formulas.Federation(
        NETWORK, x, y, owner, np.isin(owner, leaving), TRAIN, [range(5)] * 30
    )


@pytest.mark.parametrize("arm", [name for name in formulas.METHODS if name != "rewind"])
def test_each_request_starts_from_the_model_that_the_last_one_left(three, arm):
    rows, _, results = three
    stored = Stored(results.run_folder(arm))
    # past[t] is the model from which round t + 1 of training started.
    past, left = [stored.initial], []
    for request in REQUESTS:
        f, trained = federation(rows, left, request["client"]), len(past) - 1
        past += f.play(past[-1], f.everyone, range(trained + 1, request["round"] + 1))
        at_once = {"goes_back": False} if arm == "pga" and trained == request["round"] else {}
        steps = formulas.METHODS[arm](f, past, **at_once)
        past[-1] = steps[-1]
        left.append(request["client"])
    assert_allclose(stored.models(), steps + f.recover(past[-1], 5, 1), **TOLERANCE)


def test_each_request_is_audited_against_its_own_retraining(three, tmp_path):
    rows, study, results = three
    first = compare(tmp_path, study | {"forget": REQUESTS[:1]}, {"reset": ARMS["reset"]}).row()
    row = results.row("reset")
    for sign in ("forget_accuracy", "membership_auc"):
        for listed, alone in (("_then", ""), ("_then_retrained", "_retrained")):
            assert row[f"request_1.{sign}{listed}"] == first[sign + alone]
    initial, left = Stored(results.run_folder("reset")).initial, []
    final = {"": Stored(results.run_folder("reset")).final, "_original": results.model("none")}
    final["_retrained"] = federation(rows, [], [1, 2, 3]).recover(initial, 0, 6)[-1]
    assert_allclose(results.model("retrain"), final["_retrained"], **TOLERANCE)
    retraining = 0
    for number, request in enumerate(REQUESTS, 1):
        left.append(request["client"])
        f, own = federation(rows, [], left), rows.owner == request["client"]
        then = {"_then_retrained": f.recover(initial, 0, 6)[-1]} if number < 3 else {}
        for suffix, model in (final | then).items():
            right = NETWORK.logs(model, rows.x[own]).argmax(1) == rows.y[own]
            assert row[f"request_{number}.forget_accuracy{suffix}"] == right.mean()
        assert row[f"request_{number}.forget_rows"] == own.sum()
        retraining += request["round"] * 3 * f.retained.sum()
    stayed = [np.sum(~np.isin(rows.owner, left[:k])) for k in (1, 2, 3)]
    assert results.row("continue").cost == 2 * 3 * sum(stayed) / retraining
    assert results.row("rewind").model_digest == results.row("retrain").model_digest


def test_a_list_has_the_same_bits_on_any_ranks_after_stops_and_in_replays(three, tmp_path):
    study = three[1] | {"method": "scaffold", "seeds": 1}
    study["train"] = TRAIN | {"rounds": 3, "cohort": 3, "batch": 8}
    study["forget"] = [{"client": 1, "round": 1}, {"class": 2, "round": 3}]
    study["compare"] = {"unlearn": ["federaser", "rewind"]}
    alone = run(tmp_path / "alone", study)
    path, out = write_study(tmp_path / "study.yaml", study), tmp_path / "out"
    for job in range(100):
        ranks = 3 if job % 6 == 5 else 1
        flags = ["--out", out, "--time-limit", 0, "--ranks-per-run", ranks]
        if fedtrial("run", path, *flags, ranks=ranks, status=None).returncode != 75:
            break
    assert Results(out).bits() == alone.bits()
    assert fedtrial("verify", out, "--rounds", 100).stdout.endswith(" 0 faults.\n")
    fedtrial("replay", alone.run_folder("federaser"), "--from", 5, "--out", tmp_path / "again")
    assert Results(tmp_path / "again").row().model_digest == alone.row("federaser").model_digest

    # A replay may add a request to a run that has unlearned.
    first = run(tmp_path / "first", study | {"forget": study["forget"][:1]})
    same = run(tmp_path / "same", study | {"forget": study["forget"][0]})
    assert list(first.runs.run) == list(same.runs.run)
    more = [
        first.run_folder("federaser"),
        "--set",
        f"forget={study['forget']}",
        "--out",
        tmp_path / "more",
    ]
    assert "follows round 4 of" in fedtrial("replay", *more, "--from", 3, status=2).stderr
    fedtrial("replay", *more, "--from", 4)
    assert Results(tmp_path / "more").row().model_digest == alone.row("federaser").model_digest


def images(rng, count):
    """Four classes that differ in the middle of the image. The corners are dark."""
    x, y = np.zeros((count, 1, 12, 12)), rng.integers(0, 4, count)
    x[:, 0, 4:8] = 0.5 * np.random.default_rng(0).random((4, 4, 12))[y] + 0.3 * rng.random(
        (count, 4, 12)
    )
    return Rows(x, y, np.arange(count) % 5)


def test_two_backdoors_leave_one_after_the_other_under_scaffold(tmp_path):
    rng = np.random.default_rng(1)
    test = images(rng, 300)
    study = write_data(tmp_path, images(rng, 500), test)
    with h5py.File(tmp_path / "data.h5", "r+") as file:
        file["client_names"] = list("abcde")
    study |= {
        "seeds": 3,
        "model": {"layers": [{"dense": 32}]},
        "method": "scaffold",
        "train": {"rounds": 30, "batch": 10, "lr": 0.1},
        "evaluate": {"every": 0},
        "backdoor": [{"client": "a", "target": 3}, {"client": "b", "target": 2}],
        "forget": [{"client": "a", "round": 26}, {"client": "b"}],
        "compare": {"unlearn": ["none", "reset", "federaser"]},
    }
    results = run(tmp_path / "out", study)
    network = formulas.Network(144, 32, 4)
    # The second trigger is the first one's mirror image.
    stamped = [formulas.stamped(test.x), formulas.stamped(test.x[..., ::-1])[..., ::-1]]
    for _, row in results.runs.iterrows():
        model = Stored(results.folder / "runs" / row.run).final
        success = []
        for number, target in ((1, 3), (2, 2)):
            probes = stamped[number - 1][test.y != target].reshape(-1, 144)
            success.append(np.mean(network.logs(model, probes).argmax(1) == target))
            assert row[f"backdoor_{number}.success"] == success[-1]
            assert row[f"request_{number}.backdoor_success"] == success[-1]
        assert row.backdoor_success == pytest.approx(np.mean(success))
        success.append(row["request_1.backdoor_success_then"])
        low, high = {"none": (0.9, 1), "reset": (0, 0.75), "federaser": (0, 0.25)}[row.arm]
        assert low <= min(success) and max(success) <= high, (row.arm, success)
    text = " ".join(fedtrial("report", results.folder).stdout.split())
    assert list(results.runs["request_2.client_name"].unique()) == ["b"]
    assert "The rows of request 1 (a), after all the requests" in text
    assert (
        "On request 1 (a), federaser may forget, both then and at the end. On request 2 (b), "
        "federaser may forget. This goes by its backdoor's success."
    ) in text
    assert "On request 1 (a), reset " in text and "On request 2 (b), reset " in text
    # Two arms with three verdicts each: 2 / 2^8 is the first p below 0.05 / 6.
    assert "need 6 tests of forgetting, so with fewer than 8 seeds" in text


def test_the_audit_tries_the_trigger_on_the_models_that_clients_deploy(tmp_path):
    rng = np.random.default_rng(1)
    study = write_data(tmp_path, images(rng, 250), images(rng, 100)) | {
        "seeds": 1,
        "model": "logistic",
    }
    study |= {"train": {"rounds": 20, "batch": 10, "lr": 0.3}, "unlearn": "none"}
    study |= {"backdoor": {"client": 0}, "forget": {"client": 0}}
    arms = ["fedavg", "local", {"name": "ditto", "lambda": 0}]
    shared, local, ditto = (
        row
        for _, row in run(tmp_path / "out", study | {"compare": {"method": arms}}).runs.iterrows()
    )
    # Without a pull, Ditto's global model is FedAvg's, and only the planter's own has the backdoor.
    assert ditto.backdoor_success == shared.backdoor_success > 0.8
    assert ditto.deployed_backdoor_success == pytest.approx(local.backdoor_success, abs=0.02)
    assert local.backdoor_success < 0.3 and np.isnan(local.deployed_backdoor_success)
