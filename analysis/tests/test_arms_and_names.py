"""Arms with keys of their own, replays of whole studies, and clients' names."""

import hospitals
import program
import pytest

import fedtrial

ARMS = [
    {"method": "fedavg"},
    {"label": "adam", "method": {"fedadam": 0.1}, "train.lr": 0.01},
    {"method": {"fedprox": 0.2}, "train": {"epochs": 2}},
]


def names(folder, study, *flags):
    return list(program.run(folder, study, *flags).runs.run)


def test_an_arm_is_the_study_with_its_keys(tmp_path):
    study = program.SMALL | {"compare": {"arms": ARMS}, "method.mu": 0.5}
    stored = program.run(tmp_path / "arms", study)
    assert list(stored.runs.arm) == ["fedavg", "adam", "fedprox(mu=0.2), train.epochs=2"]
    alone = [ARMS[0], {"method": {"fedadam": 0.1}, "train.lr": 0.01}]
    alone.append({"method": {"fedprox": 0.2}, "train.epochs": 2})
    expected = [names(tmp_path / "alone", program.SMALL | keys)[0] for keys in alone]
    assert list(stored.runs.run) == expected
    assert "0 left to do" in fedtrial.plan(stored.folder / "study.yaml")
    fixed = names(tmp_path / "arms", study, "--set", "train.lr=0.05")
    assert fixed[::2] == expected[::2]
    assert fixed[1:2] == names(tmp_path / "alone", program.SMALL | {"method": {"fedadam": 0.1}})


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"compare": {"arms": ["fedavg"]}}, "an arm is a map of keys"),
        ({"compare": {"arms": []}}, "arms takes a list"),
        ({"compare": {"arms": [{"lr": 1}]}}, "did you mean 'train.lr'"),
        ({"compare": {"arms": [{"label": "a"}, {"label": "a"}]}}, "two arms are named 'a'"),
        ({"compare": {"arms": [{"label": "a"}, {"label": "b"}]}}, "are the same run"),
        ({"compare": {"arms": [{"method.mu": 1}, {"method": "fedprox"}]}}, "'mu'"),
        ({"compare": {"arms": ARMS}, "sweep": {"train.lr": [1, 2]}}, "only one of compare"),
    ],
)
def test_bad_arms_are_refused(more, message):
    with pytest.raises(ValueError, match=message):
        fedtrial.plan(program.SMALL | more)


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    study = program.SMALL | {"seeds": 6, "compare": {"method": ["fedavg", "scaffold"]}}
    return program.run(tmp_path_factory.mktemp("parent") / "out", study)


def test_a_whole_study_is_replayed_and_paired(parent, tmp_path):
    change = {"train.lr": 1e-4}
    results = fedtrial.replay(parent.folder, 1, tmp_path / "all", set=change, progress=False)
    assert results.settings == ["fedavg", "scaffold"] and results.swept == ["replayed_arm"]
    assert results.arms == ["unchanged", "train.lr=0.0001"]
    unchanged = results.runs[results.runs.arm == "unchanged"]
    assert list(unchanged.model_digest) == list(parent.runs.model_digest)
    one = fedtrial.replay(parent.run_folder("scaffold", 5), 1, tmp_path / "one", set=change)
    assert one.runs.run[0] == results.runs.run.iloc[-1]
    assert one.runs.model_digest[0] == results.runs.model_digest.iloc[-1]
    losses = results.comparisons.query("metric == 'loss'")
    assert (losses.n == 6).all() and (losses.mean_diff > 0).all() and losses.significant.all()
    assert "24 runs, 0 left to do" in fedtrial.plan(tmp_path / "all" / "study.yaml")
    program.fedtrial("verify", tmp_path / "all")


def test_a_replayed_study_may_compare_and_sweep(parent, tmp_path):
    study = {
        "replay": {"run": str(parent.folder), "from": 4},
        "forget": {"client": 0},
        "compare": {"unlearn": ["retrain", "continue"]},
        "sweep": {"forget.share": [0.5, 1]},
    }
    stored = program.run(tmp_path / "out", study, ranks=2)
    assert list(stored.runs.setting.unique()) == [
        f"{arm}, forget.share={share}" for arm in ("fedavg", "scaffold") for share in (0.5, 1)
    ]
    before = parent.runs.set_index(["arm", "seed"]).accuracy
    for run in stored.runs.itertuples():
        assert run.accuracy_original == before[run.replayed_arm, run.seed]
    with pytest.raises(ValueError, match="leave out seeds"):
        fedtrial.plan(study | {"seeds": 2})
    with pytest.raises(ValueError, match="give the replay a folder of its own"):
        fedtrial.plan(study, parent.folder)


def test_a_name_is_its_clients_number(tmp_path):
    # Chur is too small, so Davos is client 2.
    study = hospitals.study(tmp_path, seeds=1, partition={"name": "natural", "min_samples": 50})
    attack = {"name": "noise", "strength": 1}
    named, numbered = (
        program.run(
            tmp_path / "out", study | {"train.exclude": [a], "attack": attack | {"client": b}}
        )
        for a, b in (("Davos", "basel"), (2, 1))
    )
    assert named.row().run == numbered.row().run
    assert list(named.clients.client_name) == ["Aarau", "Basel", "Davos"]
    leaves = study | {"loss": "cross-entropy", "forget": {"client": "Davos"}, "unlearn": "retrain"}
    assert list(program.run(tmp_path / "leaves", leaves).clients.n_forgotten) == [0, 0, 85]
    for change, message in [
        ({"train.exclude": "Davoz"}, "did you mean 'Davos'"),
        ({"train.exclude": "Chur"}, "'Chur' has too few training rows"),
        ({"train.exclude": "Davos", "partition": "iid"}, "needs the partition natural"),
    ]:
        with pytest.raises(ValueError, match=message):
            fedtrial.plan(study | change)


def test_new_clients_keep_their_names(tmp_path):
    study = hospitals.study(tmp_path, seeds=3, partition={"name": "natural", "new_clients": 1})
    results = fedtrial.load(program.run(tmp_path / "out", study).folder)
    sizes = dict(zip(hospitals.NAMES, hospitals.SIZES["test"], strict=True))
    for table in (results.clients, results.tables["new_client_scores"]):
        assert [sizes[name] for name in table.client_name] == list(table.n_test)
