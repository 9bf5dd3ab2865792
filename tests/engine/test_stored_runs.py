"""A stored run says what it ran, whatever becomes of its parent's options and of outside files."""

import shutil

import h5py
import numpy as np
import pytest
import yaml
from program import SMALL, Results, fedtrial, run, write_study

PLAIN = {**SMALL, "model": {"name": "logistic"}}


def replay(source, start, out, *sets, **options):
    flags = [word for each in sets for word in ("--set", each)]
    done = fedtrial("replay", source, "--from", start, "--out", out, *flags, **options)
    return Results(out) if done.returncode == 0 else done.stderr


def digests(results):
    return list(results.rounds.model_digest)


def stop(tmp_path, study, *flags):
    """The folder of a run that was stopped after its first round."""
    path = write_study(tmp_path / "stopped.yaml", study)
    fedtrial("run", path, "--out", tmp_path / "stopped", "--time-limit", 0, *flags, status=75)
    return next((tmp_path / "stopped" / "runs").iterdir())


def rewrite(path, name, text):
    with h5py.File(path, "r+") as file:
        del file[name]
        file.create_dataset(name, data=np.array([text.encode()]), fletcher32=True)


def assert_verifies(folder):
    said = fedtrial("verify", folder).stdout
    assert ", 0 faults" in said and " 0 rounds" not in said and "No rounds" not in said


@pytest.mark.parametrize(
    ("section", "change"),
    [
        ({"attack": {"bias": 30}}, "attack=none"),
        ({"attack": {"bias": 30}}, "attack.name=none"),
        ({"aggregate": "median"}, "aggregate=mean"),
        ({"train": {**SMALL["train"], "exclude": [0, 1]}}, "train.exclude=[]"),
    ],
)
def test_a_branch_keeps_what_it_set_back(tmp_path, section, change):
    parent = run(tmp_path / "parent", {**PLAIN, **section})
    branch = replay(parent.run_folder(), 1, tmp_path / "branch", change)
    assert digests(branch)[-1] != digests(parent)[-1]
    assert digests(replay(branch.run_folder(), 1, tmp_path / "again")) == digests(branch)
    assert_verifies(branch.folder)

    with h5py.File(branch.run_folder() / "run.h5") as file:
        options = file["options"][0].decode()
    assert run(tmp_path / "as-a-study", options).row().run == branch.row().run


def test_another_run_in_the_parents_place_is_refused(tmp_path):
    parent = run(tmp_path / "parent", PLAIN).run_folder()
    branch = replay(parent, 1, tmp_path / "branch")
    shutil.rmtree(parent)
    run(tmp_path / "other", PLAIN, "--set", "train.lr=0.5").run_folder().rename(parent)
    message = replay(branch.run_folder(), 1, tmp_path / "again", status=2)
    assert f"branched from run {parent.name}" in message


def write_weights(path, seed):
    random = np.random.default_rng(seed)
    with h5py.File(path, "w") as file:
        file["model/0/weight"] = random.normal(size=(4, 12)).astype(np.float32)
        file["model/0/bias"] = random.normal(size=4).astype(np.float32)
    return path


@pytest.fixture
def weights(tmp_path):
    return write_weights(tmp_path / "start.h5", 0)


@pytest.fixture
def pretrained(weights):
    return {**PLAIN, "model": {"name": "logistic", "weights": str(weights)}}


def test_a_run_outlives_its_file_of_weights(tmp_path, weights, pretrained):
    original = run(tmp_path / "original", pretrained)
    unlearn = ["forget.client=1", "unlearn=federaser"]
    before = replay(original.run_folder(), 4, tmp_path / "before", *unlearn)

    write_weights(weights, 1)
    assert digests(replay(original.run_folder(), 0, tmp_path / "0", ranks=2)) == digests(original)
    after = replay(original.run_folder(), 4, tmp_path / "after", *unlearn)
    assert after.row().run == before.row().run and digests(after) == digests(before)
    assert {p.name for p in after.folder.glob("runs/*")} == {
        p.name for p in before.folder.glob("runs/*")
    }
    weights.unlink()
    assert_verifies(original.folder)
    assert_verifies(after.folder)
    again = replay(Results(tmp_path / "0").run_folder(), 0, tmp_path / "again")
    assert digests(again) == digests(original)


@pytest.mark.parametrize("keep", ["models", "last"])
def test_an_unfinished_run_outlives_it_too(tmp_path, weights, pretrained, keep):
    whole = run(tmp_path / "whole", pretrained)
    stopped = stop(tmp_path, {**pretrained, "checkpoint": {"keep": keep}})
    write_weights(weights, 1)
    assert digests(replay(stopped, 0, tmp_path / "again")) == digests(whole)
    assert_verifies(stopped)


@pytest.mark.parametrize("stage", ["training", "unlearning"])
def test_without_a_stored_start_the_name_vouches_for_the_file(tmp_path, weights, pretrained, stage):
    """The first release wrote no initial model into segments."""
    start = 0
    if stage == "training":
        stopped = stop(tmp_path, pretrained)
        whole = run(tmp_path / "whole", pretrained)
    else:
        study = {**pretrained, "forget": {"client": 1, "audited": False}, "unlearn": "reset"}
        whole, start = run(tmp_path / "whole", study, "--set", "checkpoint.seconds=0"), 4
        stopped = shutil.copytree(whole.folder, tmp_path / "stopped") / "runs" / whole.row().run
        (stopped / "run.h5").unlink()
    with h5py.File(min(stopped.glob("rounds-*.h5")), "r+") as file:
        del file["model"]
    assert digests(replay(stopped, start, tmp_path / "same")) == digests(whole)
    write_weights(weights, 1)
    if stage == "training":
        assert "restore that file" in replay(stopped, start, tmp_path / "changed", status=2)
    else:
        assert digests(replay(stopped, start, tmp_path / "changed")) == digests(whole)


def test_other_weights_are_taken_only_from_the_start(tmp_path, weights, pretrained):
    original = run(tmp_path / "original", pretrained)
    source, other = original.run_folder(), write_weights(tmp_path / "other.h5", 1)
    message = replay(source, 2, tmp_path / "late", f"model.weights={other}", status=2)
    assert "cannot change the weights" in message
    copy = shutil.copy(weights, tmp_path / "copy.h5")
    assert digests(replay(source, 2, tmp_path / "a", f"model.weights={copy}")) == digests(original)

    drawn = replay(source, 0, tmp_path / "drawn", "model={weights: ''}")
    assert digests(drawn) == digests(run(tmp_path / "plain", PLAIN))
    assert digests(replay(drawn.run_folder(), 0, tmp_path / "again")) == digests(drawn)
    assert "0 of 1 run to do" in fedtrial("run", drawn.folder / "study.yaml").stderr


def write_data(path, seed=0):
    random = np.random.default_rng(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for split, rows in (("train", 120), ("test", 40)):
            file[f"{split}/features"] = random.normal(size=(rows, 12)).astype(np.float32)
            file[f"{split}/labels"] = (np.arange(rows) % 4).astype(np.int32)


def test_a_project_may_be_moved(tmp_path):
    old, new = tmp_path / "project", tmp_path / "elsewhere" / "renamed"
    write_data(old / "data" / "rows.h5")
    write_weights(old / "start.h5", 0)
    study = {
        "data": {"name": "file", "path": "data/rows.h5"},
        "partition": {"name": "iid", "clients": 4},
        "model": {"name": "logistic", "weights": "start.h5"},
        "train": {"rounds": 4},
    }
    whole = run(old / "whole", study)
    branch = replay(whole.run_folder(), 1, old / "branch", "train.lr=0.5")
    flags = ["--from", 1, "--set", "train.lr=0.5", "--time-limit", 0]
    fedtrial("replay", whole.run_folder(), *flags, "--out", old / "stopped-branch", status=75)
    stop(old, study)
    new.parent.mkdir()
    old.rename(new)

    assert_verifies(new / "whole")
    assert_verifies(new / "branch")
    again = replay(Results(new / "branch").run_folder(), 1, tmp_path / "again")
    assert digests(again) == digests(branch)
    for name, expected in (("stopped", whole), ("stopped-branch", branch)):
        said = fedtrial("run", new / name / "study.yaml").stderr
        assert f"so {new}/data/rows.h5 is read in its place" in said
        assert digests(Results(new / name)) == digests(expected)
        assert Results(new / name).row().resumed_from > 0

    write_data(new / "data" / "rows.h5", seed=1)
    source = Results(new / "whole").run_folder()
    assert "the data has changed" in replay(source, 1, tmp_path / "namesake", status=2)


def test_a_path_that_a_user_typed_is_not_searched_for(tmp_path):
    write_data(tmp_path / "rows.h5")
    path = write_study(tmp_path / "s.yaml", {"data": {"file": str(tmp_path / "typo/rows.h5")}})
    assert "typo/rows.h5" in fedtrial("plan", path, status=2).stderr


def test_another_partition_is_refused(tmp_path):
    stopped = stop(tmp_path, PLAIN)
    finished = run(tmp_path / "whole", PLAIN)
    (segment,) = stopped.glob("*.h5")
    with h5py.File(segment) as file:
        assert file["partition_digest"][0].decode() == finished.row().partition_digest
    rewrite(segment, "partition_digest", "0" * 16)
    rewrite(finished.run_folder() / "run.h5", "summary/partition_digest", "0" * 16)
    stored = segment.read_bytes()

    message = f"partition digest {'0' * 16}, now {finished.row().partition_digest}"
    said = fedtrial("run", tmp_path / "stopped" / "study.yaml", ranks=2, status=1).stderr
    assert said.count(message) == 1
    for index, source in enumerate((stopped, finished.run_folder())):
        assert message in fedtrial("verify", source, status=1).stdout
        for start in (0, 1):
            assert message in replay(source, start, tmp_path / f"{index}-{start}", status=1)
    assert list(stopped.glob("*.h5*")) == [segment] and segment.read_bytes() == stored


@pytest.mark.parametrize(
    ("keys", "sets", "warning"),
    [
        ({"method.mu": 0.25}, ["compare.method=[{fedprox: 2}, fedavg]"], "is 0.25 here"),
        ({"method.mu": 0.25, "sweep": {"method": [{"fedprox": 2}, "fedavg"]}}, [], "is 0.25 here"),
        ({"sweep": {"method.mu": [1, 3]}}, ["compare.method=[{fedprox: 2}, fedavg]"], "is [1,3]"),
        ({"method.mu": 0.25, "method": {"fedprox": 2}}, [], "is 0.25 here"),
        ({"method.mu": 2.0}, ["compare.method=[{fedprox: 2}, fedavg]"], None),
        ({"method.mu": 0.25}, ["compare.method=[fedprox, fedavg]"], None),
        ({"compare": {"method": [{"fedprox": 2}, "fedavg"]}}, ["method.mu=0.25"], None),
    ],
)
def test_a_dotted_key_that_overrides_a_typed_value_warns(tmp_path, keys, sets, warning):
    path = write_study(tmp_path / "study.yaml", yaml.safe_dump({**PLAIN, **keys}))
    said = fedtrial("plan", path, *(f"--set={each}" for each in sets)).stderr
    assert said.count("overrides the 2 given") == (warning is not None)
    assert warning is None or f"method.mu {warning}" in said
