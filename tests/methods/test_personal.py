"""The methods of personal_reference.py: their references, their invariants and their refusals."""

import h5py
import numpy as np
import pytest
from arms import compare, own_data
from numpy.testing import assert_allclose, assert_array_equal
from personal_reference import PERSONAL_REFERENCES
from program import SMALL, fedtrial, run, write_study
from reference import Network
from test_reference import CLASSES, FEATURES, HIDDEN, SETTINGS, SIZES, TOLERANCE, draw_clients

METHODS = {name: {"name": name} for name in PERSONAL_REFERENCES} | {
    f"{method['name']}-other": method
    for method in [
        {"name": "fedproto", "lambda": 5},
        {"name": "fedrod", "gamma": 0.4},
        {"name": "fedala", "eta": 30, "share": 1},
        {"name": "fedpac", "lambda": 4, "head_lr": 0.2},
        {"name": "lg-fedavg", "shared": "0.weight"},
        {"name": "knn-per", "lambda": 0.9, "k": 3, "sigma": 0.2},
        {"name": "fedamp", "lambda": 0.3, "sigma": 0.5, "alpha": 0.04},
        {"name": "ifca", "clusters": 4},
    ]
}
# Each of these is an older method, bit for bit.
REDUCTIONS = {
    "fedproto-0": ({"name": "fedproto", "lambda": 0}, "local"),
    "fedrod-0": ({"name": "fedrod", "gamma": 0}, "fedavg"),
    "fedala-0": ({"name": "fedala", "eta": 0}, "fedavg"),
    "lg-all": ({"name": "lg-fedavg", "shared": "all"}, "fedavg"),
    "lg-none": ({"name": "lg-fedavg", "shared": []}, "local"),
    "knn-0": ({"name": "knn-per", "lambda": 0}, "fedavg"),
    "fedamp-0": ({"name": "fedamp", "lambda": 0}, "local"),
    "ifca-1": ({"name": "ifca", "clusters": 1}, "fedavg"),
}
OTHERS = {label: method for label, (method, _) in REDUCTIONS.items()}
OTHERS |= {"fedavg": "fedavg", "local": "local"}
MODEL = {"layers": [{"dense": HIDDEN}]}
# A random share of the rows has a reference only when they are copies of one another.
CASES = [(s, label) for s in SETTINGS for label in METHODS if label != "fedala" or s == "batches"]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    done = {}
    for name, train in SETTINGS.items():
        rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp(name)
        clients = draw_clients(rng, SIZES, copies=train["batch"] != "all")
        test = draw_clients(rng, range(15, 15 + len(SIZES)))
        study = {**own_data(folder, clients, test), "model": MODEL, "train": train}
        done[name] = clients, test, compare(folder, study, METHODS | OTHERS)
    return done


def first_cluster_models(arm):
    """The initial models after w. They are random, so they are read from a run that never moves."""
    return arm.stored["snapshots"]["server"][0].reshape(-1, arm.models.shape[1]).astype(float)


@pytest.fixture(scope="module")
def cluster_models(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("clusters"), np.random.default_rng(0)
    clients = draw_clients(rng, SIZES)
    study = {**own_data(folder, clients, clients), "model": MODEL}
    study["train"] = {"rounds": 1, "lr": 1e-30}
    return first_cluster_models(compare(folder, study, {"a": {"name": "ifca", "clusters": 4}})["a"])


def scores(reference, test):
    """Each client's loss and accuracy."""
    logs = [(reference.predict(i, x), labels) for i, (x, labels) in enumerate(test)]
    return np.array(
        [(-p[np.arange(len(y)), y].mean(), np.mean(p.argmax(axis=1) == y)) for p, y in logs]
    ).T


@pytest.mark.parametrize(("setting", "label"), CASES)
def test_a_method_follows_its_reference(studies, cluster_models, setting, label):
    clients, test, arms = studies[setting]
    arm, train = arms[label], SETTINGS[setting]
    options = {key.replace("lambda", "lambda_"): value for key, value in METHODS[label].items()}
    name, network = options.pop("name"), Network(FEATURES, HIDDEN, CLASSES)
    if name == "ifca":
        options["others"] = cluster_models[: options.get("clusters", 2) - 1]
    reference = PERSONAL_REFERENCES[name](network, clients, arm.models[0], train, **options)
    rows = [len(labels) for _, labels in test]

    for number in range(1, train["rounds"] + 1):
        stored, metrics = arm.during(number), arm.rounds.iloc[number - 1]
        assert list(stored["client"]) == list(arms["fedavg"].during(number)["client"])
        _, updates, train_loss = reference.play(stored["client"])
        assert_allclose(stored["values"], updates, **TOLERANCE)
        assert_allclose(arm.models[number], reference.w, **TOLERANCE)
        assert_allclose(metrics.train_loss, train_loss, **TOLERANCE)
        losses, accuracies = scores(reference, test)
        assert_allclose(metrics.loss, np.average(losses, weights=rows), **TOLERANCE)
        assert_allclose(metrics.accuracy, np.average(accuracies, weights=rows), **TOLERANCE)
        assert np.isnan(metrics.global_loss) != reference.scores_global
    assert_allclose(arm.clients.loss, losses, **TOLERANCE)
    assert_allclose(arm.clients.accuracy, accuracies, **TOLERANCE)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("label", REDUCTIONS)
def test_a_reduction_to_an_older_method(studies, setting, label):
    arms = studies[setting][2]
    arm, older = arms[label], arms[REDUCTIONS[label][1]]
    assert_array_equal(arm.models, older.models)
    assert_array_equal(arm.rounds.train_loss, older.rounds.train_loss)
    if label == "fedproto-0":  # it has the same weights, and predicts otherwise
        assert_array_equal(*(each.stored["client_state"]["values"] for each in (arm, older)))
    elif label != "fedrod-0":  # it has the same w, and a personal head on top
        assert_array_equal(arm.clients.loss, older.clients.loss)


def test_bytes_are_those_of_what_each_method_sends(studies):
    arms = studies["plain"][2]
    body, head = HIDDEN * (FEATURES + 1), CLASSES * (HIDDEN + 1)
    model, prototypes = body + head, CLASSES * (HIDDEN + 1)
    expected = dict.fromkeys(("fedrod", "fedala", "knn-per", "fedamp"), (model, model)) | {
        "lg-fedavg": (head, head),
        "lg-none": (0, 0),
        "fedproto": (prototypes, prototypes),
        "fedpac": (model + prototypes + CLASSES * HIDDEN + 1, model + prototypes),
        "ifca-other": (model + 1, 4 * model),
    }
    visits = SETTINGS["plain"]["rounds"] * SETTINGS["plain"]["cohort"]
    for label, (up, down) in expected.items():
        summary = arms[label].summary
        assert (summary.bytes_up, summary.bytes_down) == (4 * visits * up, 4 * visits * down), label


def test_the_nearest_neighbour_is_right_on_every_training_row(tmp_path):
    # More rows and features than are compared at once, and labels that no model could learn.
    rng = np.random.default_rng(0)
    clients = [(rng.normal(size=(n, 20)), rng.integers(0, 4, n)) for n in (1, 33, 700)]
    study = {**own_data(tmp_path, clients, clients), "model": {"layers": [{"dense": 37}]}}
    methods = {"a": {"name": "knn-per", "lambda": 1, "k": 1}}
    arm = compare(tmp_path, study | {"train": {"rounds": 1}}, methods)["a"]
    assert (arm.clients.accuracy == 1).all() and arm.summary.global_accuracy < 0.4


def test_fedpac_weighs_heads_by_their_precision_when_clients_are_alike(tmp_path):
    # Each client has the same rows, so many times over: H is the same, and V falls as 1 / copies.
    (x, labels), copies = draw_clients(np.random.default_rng(0), [12])[0], np.array([1, 2, 5])
    clients = [(np.tile(x, (n, 1)), np.tile(labels, n)) for n in copies]
    study = {**own_data(tmp_path, clients, clients), "model": MODEL}
    study["train"] = {"rounds": 1, "batch": 12, "lr": 0.1}
    arms = compare(tmp_path, study, {"mixed": "fedpac", "own": "fedrep"})
    mixed, own = (arms[label].during(1, "client_state") for label in ("mixed", "own"))
    expected = np.average(own["values"], axis=0, weights=copies[own["client"]])
    assert np.ptp(own["values"], axis=0).max() > 0.05
    assert_allclose(mixed["values"], [expected] * 3, atol=1e-5)


def test_ifca_separates_two_groups_with_permuted_labels(tmp_path):
    rng = np.random.default_rng(0)

    def draw(group):
        labels = rng.integers(0, CLASSES, 60)
        x = rng.normal(size=(60, FEATURES)) + 5 * np.eye(FEATURES)[labels]
        return x, (labels + group) % CLASSES

    train, test = ([draw(i % 2) for i in range(12)] for _ in range(2))
    study = {**own_data(tmp_path, train, test), "model": MODEL, "seeds": 8}
    study |= {
        "train": {"rounds": 10, "batch": 10, "lr": 0.1},
        "compare": {"method": ["fedavg", "ifca"]},
    }
    study["partition"] = {"name": "natural", "new_clients": 2}
    runs = run(tmp_path / "out", study).runs
    assert (runs[runs.arm == "fedavg"].accuracy < 0.7).all()
    # It can fail only when both groups prefer the same initial model.
    found = runs[(runs.arm == "ifca") & (runs.client_worst > 0.9)]
    assert len(found) >= 3 and (found.new_accuracy > 0.9).all()


def stored_slot(results, arm, name):
    """A server slot's values at each round from the last segment of a run."""
    segment = max(results.run_folder(arm).glob("rounds-*.h5"))
    with h5py.File(segment) as file:
        i = list(file["slots/name"].asstr()).index(name)
        first, size = file["slots/first"][i], file["slots/size"][i]
        return file["snapshots/server"][:, first : first + size]


def test_a_leaver_is_dropped_from_the_servers_state(tmp_path):
    # Only client 0 has class 2.
    rng = np.random.default_rng(0)
    clients = [(rng.normal(size=(8, FEATURES)), np.arange(8) % n) for n in (3, 2, 2)]
    study = {**own_data(tmp_path, clients, clients), "model": MODEL, "seeds": 1}
    study |= {"train": {"rounds": 2}, "checkpoint": {"keep": "all"}, "unlearn": "continue"}
    study |= {"forget": {"client": 0, "audited": False}}
    results = run(
        tmp_path / "out", study | {"compare": {"method": ["fedproto", "fedpac", "fedamp"]}}
    )
    for arm in ("fedproto", "fedpac"):
        last = stored_slot(results, arm, "prototypes")[-1]
        assert list(last[-CLASSES:] > 0) == [True, True, False]
        assert not last[2 * HIDDEN : 3 * HIDDEN].any()
    models = stored_slot(results, "fedamp", "client_models")[-1].reshape(3, -1)
    assert list(models.any(axis=1)) == [False, True, True]


@pytest.mark.parametrize(
    "keys", [{"attack": {"name": "noise", "strength": 3, "attackers": 3}}, {"compress": "top-k"}]
)
def test_the_servers_models_move_by_the_messages_as_they_arrive(tmp_path, keys):
    arms = compare(
        tmp_path, {**SMALL, **keys, "train": SMALL["train"] | {"cohort": "all"}}, {"a": "fedamp"}
    )
    arm, size = arms["a"], arms["a"].models.shape[1]
    sent, own = arm.stored["updates"], arm.during(4, "client_state")
    copies = arm.stored["snapshots"]["server"][-1][: 6 * size].reshape(6, size)
    totals = [sent["values"][sent["client"] == i].sum(axis=0) for i in range(6)]
    assert_allclose(copies, arm.models[0] + totals, atol=1e-5)
    assert np.abs(copies[own["client"]] - own["values"][:, :size]).max() > 0.01


def test_an_attack_reaches_every_cluster(tmp_path):
    study = {**SMALL, "seeds": 1, "method": "ifca", "attack": {"name": "noise", "attackers": 6}}
    calm, attacked = run(
        tmp_path / "out", study | {"sweep": {"attack.strength": [0, 100]}}
    ).runs.loss
    assert attacked > 1.2 * calm


def test_frozen_tensors_are_the_same_in_every_cluster(tmp_path):
    study = {**SMALL, "seeds": 1, "method": {"ifca": 3}, "checkpoint": {"keep": "all"}}
    study |= {"train": SMALL["train"] | {"freeze": "body"}, "attack": {"noise": 1}}
    results = run(tmp_path / "out", study)
    models, body = stored_slot(results, None, "cluster_models")[-1].reshape(2, -1), 9 * 13
    assert_array_equal(models[:, :body], [results.model(when="initial")[:body]] * 2)
    assert (models[0, body:] != models[1, body:]).all()


REGRESSION = {"data": {"name": "linear", "task": "targets"}, "partition": "iid", "loss": "squared"}
WIDE = {"model": {"layers": [{"dense": 3000}, {"dense": 3000}]}}
MANY = {"data": SMALL["data"] | {"samples": 6000}, "partition": {"name": "iid", "clients": 600}}
LOCAL = {"model": {"layers": [{"dense": 9}, "batchnorm"], "statistics": "local"}}


@pytest.mark.parametrize(
    ("method", "keys", "reason"),
    [
        *(
            (m, REGRESSION, "needs cross-entropy")
            for m in ("fedproto", "fedpac", "fedrod", "knn-per")
        ),
        ("fedproto", {"attack": {"noise": 1}}, "send only prototypes"),
        ("fedproto", {"aggregate": "median"}, "send only prototypes"),
        ("fedproto", {"compress": "qsgd"}, "send only prototypes"),
        ("fedproto", {"compress": "qsgd"}, "cannot go with qsgd, which compresses"),
        ("fedproto", {"model": "logistic"}, "has none"),
        ("fedpac", {"attack": {"noise": 1}}, "the body alone"),
        ("fedpac", MANY | {"train": {"cohort": "all"}}, "at most 500"),
        ("fedamp", {"aggregate": "median"}, "takes no mean"),
        ("fedamp", MANY | WIDE, "the limit is 4 GB"),
        ("ifca", {"aggregate": "median"}, "one mean for each cluster"),
        ("ifca", {"forget": {"client": 1}, "unlearn": "continue"}, "would go on steering"),
        ("ifca", LOCAL, "its cluster's whole model"),
        ({"ifca": 1000}, WIDE, "the limit is 4 GB"),
        ({"lg-fedavg": ["head", "7.bias"]}, {}, "'7.bias' matches no tensor"),
    ],
)
def test_what_is_unsound_or_too_large_is_refused(tmp_path, method, keys, reason):
    path = write_study(tmp_path / "study.yaml", {**SMALL, "method": method, **keys})
    message = fedtrial("plan", path, status=2).stderr
    assert message.startswith(f"fedtrial: {path}:") and reason in message


def test_fedamp_stops_at_a_negative_weight(tmp_path):
    method = {"name": "fedamp", "sigma": 100, "alpha": 100}
    path = write_study(tmp_path / "study.yaml", {**SMALL, "method": method})
    assert "negative weight" in fedtrial("run", path, "--out", tmp_path / "out", status=1).stderr


def test_an_audit_sees_the_rows_that_a_client_stores(tmp_path):
    # The labels are noise, so only a stored row gives its label away.
    rng = np.random.default_rng(0)
    train, test = (
        [(rng.normal(size=(60, 8)), rng.integers(0, 4, 60)) for _ in range(3)] for _ in "ab"
    )
    study = {**own_data(tmp_path, train, test), "model": MODEL, "seeds": 1, "train": {"rounds": 1}}
    study |= {"method": {"name": "knn-per", "lambda": 1, "k": 1}}
    study |= {"forget": {"client": 0, "share": 0.5}, "compare": {"unlearn": ["none", "retrain"]}}
    results = run(tmp_path / "out", study)
    assert results.row("none").forget_accuracy == 1 > 0.6 > results.row("retrain").forget_accuracy


ANY_LOSS = ["fedala", "lg-fedavg", "fedamp", "ifca"]


def test_the_methods_that_take_any_loss_learn_a_regression_with_adam(tmp_path):
    study = {**SMALL, **REGRESSION, "seeds": 1, "compare": {"method": ANY_LOSS}}
    study["train"] = {"rounds": 6, "lr": 0.01, "optimizer": "adam"}
    for _, rounds in run(tmp_path / "out", study).rounds.groupby("run"):
        assert rounds.loss.iloc[-1] < 0.5 * rounds.loss.iloc[0]


def test_a_label_for_each_position_is_learnt_or_refused(tmp_path):
    tokens = (np.arange(120)[:, None] + np.arange(7)) % 5 + 1
    with h5py.File(tmp_path / "data.h5", "w") as file:
        for split in ("train", "test"):
            file[f"{split}/tokens"], file[f"{split}/labels"] = tokens[:, :-1], tokens[:, 1:]
    study = {"seeds": 1, "data": {"file": str(tmp_path / "data.h5")}, "partition": {"clients": 3}}
    study |= {"model": {"name": "lstm", "units": 8}}
    study["train"] = {"rounds": 5, "batch": 4, "lr": 0.03, "optimizer": "adam"}
    assert (
        run(tmp_path / "out", study | {"compare": {"method": ANY_LOSS}}).runs.accuracy > 0.9
    ).all()
    for method in sorted(set(PERSONAL_REFERENCES) - set(ANY_LOSS)):
        path = write_study(tmp_path / "study.yaml", study | {"method": method})
        assert "one class label for each row" in fedtrial("plan", path, status=2).stderr


def test_every_method_learns_under_batchnorm_and_leaves_a_frozen_head(tmp_path):
    study = {**SMALL, "seeds": 1, "model": {"layers": [{"dense": 20}, "batchnorm"]}}
    study["data"] = SMALL["data"] | {"separation": 8}
    study["train"] = {"rounds": 8, "batch": 16, "lr": 0.05, "momentum": 0.5, "weight_decay": 0.01}
    study["compare"] = {"method": list(PERSONAL_REFERENCES)}
    assert (run(tmp_path / "free", study).runs.accuracy > 0.9).all()
    study["train"]["freeze"] = "head"
    results = run(tmp_path / "frozen", study)
    for method in PERSONAL_REFERENCES:
        folder = results.run_folder(method)
        fedtrial("predict", folder, "--client", 0, "--out", tmp_path / f"{method}.h5")
        with h5py.File(tmp_path / f"{method}.h5") as own, h5py.File(folder / "run.h5") as stored:
            assert_array_equal(own["model/2/weight"], stored["model/initial/2/weight"], method)
