"""Clients that take no part in training, and partitions over a group column."""

import h5py
import numpy as np
import pytest
from program import SMALL, components, fedtrial, run, table, write_study
from scipy.special import log_softmax

HELD_OUT = SMALL | {"partition": SMALL["partition"] | {"clients": 8, "new_clients": "25%"}}
RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(400, 3)).astype(np.float32)
LABELS = (FEATURES[:, 0] + RNG.normal(size=400) > 0).astype(int)


def study_of(path, test_clients, **partition):
    with h5py.File(path, "w") as file:
        for split, rows in (("train", slice(360)), ("test", slice(360, 400))):
            file[f"{split}/features"], file[f"{split}/labels"] = FEATURES[rows], LABELS[rows]
            file[f"{split}/groups/site"] = np.arange(400)[rows] % 4
        file["train/client"] = np.arange(360) % 3 * 10
        file["test/client"] = np.repeat(test_clients, 10)
    return {
        "data": {"name": "file", "path": str(path)},
        "partition": {"name": "natural"} | partition,
        "model": "logistic",
        "train": {"rounds": 3},
    }


def scores_of(results, arm=None):
    return table(results.run_folder(arm) / "run.h5", "new_client_scores")


@pytest.mark.parametrize("ids", [[0, 7, 20, 99], [1, 2, 3, 4]], ids=["some", "all"])
def test_clients_of_the_test_set_alone_are_scored_apart(tmp_path, ids):
    results = run(tmp_path / "out", study_of(tmp_path / "data.h5", ids))
    weights, row = results.model(), results.row()
    logits = FEATURES[360:] @ weights[:6].reshape(2, 3).T + weights[6:]
    right = (logits.argmax(axis=1) == LABELS[360:]).reshape(4, 10)
    losses = -log_softmax(logits, axis=1)[np.arange(40), LABELS[360:]].reshape(4, 10)
    is_new = ~np.isin(ids, [0, 10, 20])
    scores = scores_of(results)
    assert scores.client.tolist() == list(range(3, 3 + is_new.sum()))
    assert scores.accuracy.tolist() == right[is_new].mean(axis=1).tolist()
    assert row.new_accuracy == right[is_new].mean()
    assert row.new_loss == pytest.approx(losses[is_new].mean(), rel=1e-5)
    assert results.clients.client.max() == 2
    assert results.clients.drop_duplicates("client").n_test.sum() == 10 * (~is_new).sum()
    assert "New clients" in fedtrial("report", results.folder).stdout


def test_held_out_clients_keep_their_rows_and_do_not_train(tmp_path):
    whole = run(tmp_path / "whole", SMALL | {"partition": SMALL["partition"] | {"clients": 8}})
    apart = run(tmp_path / "apart", HELD_OUT)
    trained, new = apart.clients.drop_duplicates("client"), scores_of(apart)
    assert (len(trained), len(new)) == (6, 2)
    for column in ("n_train", "n_test"):
        sizes = whole.clients.drop_duplicates("client")[column]
        assert sorted([*trained[column], *new[column]]) == sorted(sizes)
    assert "new_accuracy" not in whole.runs


def test_every_method_scores_new_clients_alike_on_any_ranks(tmp_path):
    methods = [name for name in components("method") if not name.startswith("dp-")]
    study = HELD_OUT | {"compare": {"method": methods}}
    one, three = (run(tmp_path / f"{n}", study, ranks=n) for n in (1, 3))
    assert one.bits() == three.bits()
    assert np.isnan(one.row("local").new_accuracy)
    assert one.row("fedavg-ft").new_loss < one.row("fedavg").new_loss == one.row("ditto").new_loss
    assert "local has no global model" in fedtrial("report", one.folder).stdout


def test_holding_out_everyone_is_refused(tmp_path):
    study = SMALL | {"partition": SMALL["partition"] | {"new_clients": 6}}
    refusal = fedtrial("plan", write_study(tmp_path / "s.yaml", study), status=2)
    assert "leaves none to train" in refusal.stderr


def test_dirichlet_over_a_group_deals_rows_as_if_it_were_the_label(tmp_path):
    path, partition = tmp_path / "data.h5", {"name": "dirichlet", "clients": 5, "alpha": 0.3}
    study = study_of(path, [0] * 4, **partition, by="Site")
    by_group = run(tmp_path / "group", study)
    wrong = study | {"partition": partition | {"by": "sex"}}
    refusal = fedtrial("plan", write_study(tmp_path / "s.yaml", wrong), status=2)
    assert "no group column 'sex'; it has site" in refusal.stderr
    with h5py.File(path, "r+") as file:
        for split in ("train", "test"):
            file[f"{split}/labels"][:] = file[f"{split}/groups/site"][:]
    by_label = run(tmp_path / "label", study | {"partition": partition})
    for column in ("n_train", "n_test"):
        assert by_group.clients[column].tolist() == by_label.clients[column].tolist()
    assert by_group.row().js_global < by_label.row().js_global / 3
