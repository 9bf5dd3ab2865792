"""Branching a stored run."""

import h5py
import numpy as np
import pytest
from program import SMALL, Results, fedtrial, run

STUDY = {**SMALL, "method": "ditto", "seeds": [7]}


def replay(source, start, out, *sets, **options):
    flags = [word for each in sets for word in ("--set", each)]
    done = fedtrial("replay", source, "--from", start, "--out", out, *flags, **options)
    return Results(out) if done.returncode == 0 else done.stderr


def digests(results):
    return list(results.rounds.model_digest)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run(tmp_path_factory.mktemp("original") / "out", STUDY)


@pytest.mark.parametrize("keep", ["models", "all", "last"])
def test_more_rounds_give_the_longer_run(tmp_path, keep):
    short = run(tmp_path / "short", {**STUDY, "checkpoint": {"keep": keep}})
    longer = run(tmp_path / "long", STUDY, "--set", "train.rounds=7")
    for start in (3, 4):
        branch = replay(short.run_folder(), start, tmp_path / str(start), "train.rounds=7", ranks=3)
        assert digests(branch) == digests(longer)
        assert list(branch.clients.loss) == list(longer.clients.loss)


@pytest.mark.parametrize(
    "change", ["train.lr=0.01", "method=scaffold", "train.exclude=[0, 1, 2]", "train.replicate=1"]
)
def test_a_change_applies_after_the_branch(original, tmp_path, change):
    stored = {path: path.read_bytes() for path in original.folder.rglob("*.h5")}
    branch = replay(original.run_folder(), 2, tmp_path / "branch", change)
    assert digests(branch)[:2] == digests(original)[:2]
    assert digests(branch)[3] != digests(original)[3]
    with h5py.File(branch.run_folder() / "run.h5") as file:
        assert (file.attrs["parent"].decode(), file.attrs["parent_round"]) == (
            original.row().run,
            2,
        )
    assert {path: path.read_bytes() for path in original.folder.rglob("*.h5")} == stored

    from_start = replay(original.run_folder(), 0, tmp_path / "start", change)
    assert digests(from_start) == digests(run(tmp_path / "fresh", STUDY, "--set", change))


def test_a_replay_of_a_replay(original, tmp_path):
    branch = replay(
        original.run_folder(), 2, tmp_path / "branch", "method.lambda=2", "train.lr=0.1"
    )
    for start in (2, 3):
        again = replay(branch.run_folder(), start, tmp_path / str(start))
        assert digests(again) == digests(branch)
        assert list(again.clients.loss) == list(branch.clients.loss)
    early = replay(branch.run_folder(), 1, tmp_path / "early", status=2)
    assert f"for earlier rounds, replay {original.run_folder()}" in early
    fedtrial("verify", branch.folder)


def test_a_stopped_replay_resumes_from_its_own_folder(original, tmp_path):
    out = tmp_path / "branch"
    fedtrial(
        "replay", original.run_folder(), "--from", 1, "--out", out, "--time-limit", 0, status=75
    )
    fedtrial("run", out / "study.yaml")
    assert Results(out).row().resumed_from == 2
    assert list(Results(out).clients.loss) == list(original.clients.loss)


def test_a_study_may_compare_branches(original, tmp_path):
    study = {
        "replay": {"run": str(original.run_folder()), "from": 2},
        "compare": {"train.exclude": [[], [1]]},
    }
    results = run(tmp_path / "out", study)
    assert list(results.runs.model_digest == original.row().model_digest) == [True, False]


@pytest.mark.parametrize(
    ("start", "sets", "message"),
    [
        (5, [], "the run has only 4 rounds"),
        ("x", [], "from takes a whole number"),
        (3, ["train.rounds=2"], "would end before round 3"),
        (1, ["model=mlp"], "--set model=mlp: a replay cannot change model"),
        (1, ["partition.alpha=3"], "--set partition.alpha=3: a replay cannot change partition"),
        (1, ["seeds=3"], "keeps its run's seed"),
        (1, ["train.exclude=[6]"], "there is no client 6"),
    ],
)
def test_refusals(original, tmp_path, start, sets, message):
    assert message in replay(original.run_folder(), start, tmp_path / "out", *sets, status=2)
    assert not (tmp_path / "out").exists()


def test_the_original_folder_is_refused(original):
    assert "folder of its own" in replay(original.run_folder(), 1, original.folder, status=2)
    assert "folder of its own" in replay(original.folder, 1, original.folder, status=2)
    assert "DIR/runs/RUN" in replay(original.folder / "runs", 1, original.folder / "x", status=2)


def test_stored_updates_add_up_to_the_stored_models(tmp_path):
    results = run(tmp_path / "out", {**STUDY, "checkpoint": {"keep": "all"}}, ranks=3)
    with h5py.File(next(results.run_folder().glob("rounds-*.h5"))) as file:
        models = np.vstack([results.model(when="initial"), file["models/values"][:]])
        rounds, weights = file["updates/round"][:], file["updates/weight"][:]
        for number in range(1, 5):
            mean = weights[rounds == number] @ file["updates/values"][:][rounds == number]
            np.testing.assert_allclose(models[number], models[number - 1] + mean, atol=1e-7)
        assert list(file["client_state/client"]) == list(file["updates/client"])
    assert np.array_equal(models[-1], results.model())


@pytest.fixture(scope="module")
def only_last(tmp_path_factory):
    folder = tmp_path_factory.mktemp("last") / "out"
    return run(folder, {**STUDY, "checkpoint": {"keep": "last"}})


def test_a_replay_that_only_scores_uses_its_own_method(original, only_last, tmp_path):
    sets = ["train.rounds=2", "method=fedavg-ft"]
    fresh = run(tmp_path / "fresh", STUDY, "--set", sets[0], "--set", sets[1])
    for index, source in enumerate((original, only_last)):
        branch = replay(source.run_folder(), 2, tmp_path / str(index), *sets)
        assert list(branch.clients.loss) == list(fresh.clients.loss)


def test_the_way_to_the_branch_can_be_stopped_and_resumed(original, only_last, tmp_path):
    out, flags = tmp_path / "branch", ["--from", 3, "--time-limit", 0]
    for reached, ranks in ((1, 1), (2, 2)):
        fedtrial("replay", only_last.run_folder(), *flags, "--out", out, ranks=ranks, status=75)
        kept = [path.name for path in out.glob("runs/*/parent-*/*.h5")]
        assert kept == [f"rounds-000001-00000{reached}.h5"]
    fedtrial("replay", only_last.run_folder(), *flags, "--out", out)
    assert list(Results(out).clients.loss) == list(original.clients.loss)
    assert not list(out.glob("runs/*/parent-*"))


def test_rounds_computed_again_are_checked_against_their_records(tmp_path):
    source = run(tmp_path / "out", {**STUDY, "checkpoint": {"keep": "last"}}).run_folder()
    with h5py.File(source / "run.h5", "r+") as file:
        file["rounds/model_digest"][1] = b"0" * 16
    assert "round 2, computed again, does not match" in replay(source, 2, tmp_path / "a", status=1)
    with h5py.File(source / "run.h5", "r+") as file:
        file["provenance/commit"][0] = b"other"
    assert "does not match" in replay(source, 2, tmp_path / "b", status=1)
    with h5py.File(source / "run.h5", "r+") as file:
        del file["provenance/numerics"]
    row = replay(source, 2, tmp_path / "c").row()
    assert row.mixed_builds == 1
    assert row.numerics.startswith("1 (") and " then " in row.numerics


def test_a_typed_section_keeps_the_other_stored_options(original, tmp_path):
    typed = replay(original.run_folder(), 2, tmp_path / "a", "train={lr: 0.01}")
    dotted = replay(original.run_folder(), 2, tmp_path / "b", "train.lr=0.01")
    assert typed.row().run == dotted.row().run
    assert (
        replay(original.run_folder(), 2, tmp_path / "c", "method.name=fedavg").row().arm == "fedavg"
    )
