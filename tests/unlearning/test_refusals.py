"""A request that makes no sense gets one message, with its place, before any training."""

import numpy as np
import pytest
from program import SMALL, Results, fedtrial, run, write_study
from studies import Rows, write_data

DATA = "data: {name: synthetic, samples: 200, classes: 4}\n"
FORGET = DATA + "forget: {client: 0}\n"
TWO = "forget: [{client: 0}, {client: 1}]\n"
IMAGES = "data: {name: file, path: data.h5}\n"
LINEAR = "data: {name: linear, samples: 200, task: %s}\nloss: %s\nforget: {client: 0}\n"

CASES = [
    (DATA + "forget: {client: 10}\n", ":2:10: there is no client 10; they are numbered 0 to 9"),
    (DATA + "forget:\n  client: rearest\n", ":3:3: client takes"),
    (DATA + "forget:\n  client: -1\n", ":3:3: client takes"),
    (DATA + "forget:\n  class: [1, 4]\n", ":3:3: there is no class 4; they are numbered 0 to 3"),
    (DATA + "forget:\n  samples: [200]\n", ":3:3: no client trains on row 200"),
    (DATA + "forget:\n  samples: [1e12]\n", ":3:3: no client trains on row 1000000000000"),
    (DATA + "forget: {client: 0,\n  round: 11}\n", ":3:3: data cannot leave after round 11"),
    (DATA + "forget: {client: 0,\n  round: 0}\n", ":3:3: round takes"),
    (DATA + "forget: {client: 0,\n  round: 101%}\n", ":3:3: round takes"),
    (DATA + "forget: {round: 2}\n", ":2:1: say what to forget"),
    (DATA + "forget: {class: [0, 1, 2, 3]}\n", ":2:1: every training row would be forgotten"),
    (FORGET + "partition: {clients: 2}\ntrain: {exclude: 1}\n", ":2:1: every training row"),
    (
        DATA + "forget: {class: 0, samples: 1}\n",
        ":2:1: on seed 0 no training row matches this request",
    ),
    (FORGET + "train: {exclude: 0}\n", ":2:10: client 0 is excluded"),
    (FORGET + "train: {exclude: 99}\n", ":3:9: there is no client 99"),
    (DATA + "forget: []\n", ":2:1: forget takes a map or a list of maps"),
    (DATA + "forget:\n- {client: 0}\n- 3\n", ":4:3: forget takes a map or a list of maps"),
    (DATA + "forget:\n- {client: 10}\n- {client: 1}\n", ":3:4: there is no client 10"),
    (DATA + "forget:\n- {round: 1}\n- {client: 1}\n", ":3:3: say what to forget"),
    (
        DATA + "forget:\n- {client: 0}\n- {client: 0}\n",
        ":4:3: on seed 0 no training row matches this request, or its rows have left",
    ),
    (DATA + "forget:\n- {client: 0}\n- {round: 2, client: 1}\n", ":4:4: this request leaves"),
    (DATA + f"forget: {[{'share': 0.01}] * 17}\n", ":2:282: forget takes at most 16 requests"),
    (DATA + TWO + "audit: u-lira\n", ":2:23: u-lira and its shadows take one request"),
    (DATA + TWO + "unlearn: continue\nmethod: dp-sgd\n", ":3:1: continue cannot go with dp-sgd"),
    (FORGET + "unlearn: {name: noisy-finetune, lr: 1}\n", ":3:1: noisy-finetune needs lr times"),
    (FORGET + "unlearn: newton\nmodel: {layers: [{dense: 512}]}\n", ":3:1: newton takes a last"),
    (IMAGES + "backdoor: [{client: 0}, {client: 1}]\n", ":2:12: a list of backdoors needs"),
    (IMAGES + f"backdoor: {[{'client': 0}] * 5}\n", ":2:72: an image has corners for 4"),
    (LINEAR % ("targets", "squared"), ":3:1: unlearning needs classes"),
    (FORGET + "tune:\n  train.lr: [1, 2]\n", ":4:3: tune the training in a study without forget"),
    (DATA + "unlearn: reset\n", ":2:1: reset needs something to forget"),
    (DATA + "audit: u-lira\n", ":2:1: u-lira needs something to forget"),
    (FORGET + "audit: {name: u-lira,\n  shadows: 5}\n", ":4:3: shadows come in pairs"),
    (DATA + "forget: {client: 0,\n  audited: false}\naudit: u-lira\n", ":3:3: u-lira needs a run"),
    (DATA + "forget: {client: 0,\n  shadow: 1}\n", ":3:3: a shadow trains on test rows"),
    (FORGET + "unlearn: fedraser\n", ":3:1: unknown unlearn 'fedraser'; did you mean 'federaser'?"),
    (FORGET + "unlearn: continue\ntrain: {rounds: 999999}\n", ":3:1: with unlearning there are"),
    (
        "data: {name: synthetic, samples: 10010}\npartition: {clients: 1001}\n"
        "forget: {client: 0}\nunlearn: fedosd\n",
        ":4:1: fedosd takes cohorts of at most 1000, not 1001",
    ),
    (DATA + "backdoor: {client: 0}\n", ":2:1: a backdoor needs labelled images"),
    (IMAGES + "backdoor: {share: 0.5}\n", ":2:1: the backdoor needs a client"),
    (IMAGES + "backdoor:\n  client: 10\n", ":3:3: there is no client 10"),
    (IMAGES + "backdoor: {client: 0,\n  target: 2}\n", ":3:3: there is no class 2"),
]


def assert_refused(done, message, out):
    assert done.stdout == "" and done.stderr.count("fedtrial: ") == 1
    assert message in done.stderr
    assert not out.exists()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refusals")
    rows = Rows(np.zeros((100, 4, 4)), np.arange(100) % 2, np.zeros(100, int))
    write_data(folder, rows, rows)
    return folder


def assert_study_refused(folder, text, message, ranks=1):
    path, out = write_study(folder / "study.yaml", text), folder / "out"
    done = fedtrial("run", path, "--out", out, ranks=ranks, status=2)
    assert_refused(done, f"fedtrial: {path}{message}", out)


@pytest.mark.parametrize(("text", "message"), CASES, ids=range(len(CASES)))
def test_a_fault_in_the_study(folder, text, message):
    assert_study_refused(folder, text, message)


def test_a_fault_is_printed_once_on_several_ranks(folder):
    assert_study_refused(folder, *CASES[6], ranks=3)
    # The row is held out on a few of the seeds, so the ranks find out at different times.
    rare = "forget: {samples: 7}\npartition: {validation: 0.2}\nseeds: 30\n"
    assert_study_refused(folder, DATA + rare, ":2:10: no client trains on row 7 on seed", ranks=3)


STORED = {
    "data": {"name": "synthetic", "samples": 200},
    "model": "logistic",
    "seeds": 1,
    "train": {"rounds": 3},
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    last = run(folder / "last", STORED | {"checkpoint": {"keep": "last"}}).run_folder()
    unlearned = run(folder / "gone", STORED | {"forget": {"client": 0}, "unlearn": "continue"})
    fedtrial("replay", last, "--from", 1, "--out", folder / "branch")
    fedtrial("run", folder / "last.yaml", "--out", folder / "part", "--time-limit", 0, status=75)
    return {
        "last": last,
        "unlearned": unlearned.run_folder(),
        "branch": Results(folder / "branch").run_folder(),
        "part": folder / "part" / "runs" / last.name,
    }


GO = ["forget.client=0", "unlearn=continue"]


@pytest.mark.parametrize(
    ("source", "start", "sets", "message"),
    [
        ("last", 0, GO, "must be 1 or later"),
        ("last", 2, [*GO, "forget.round=3"], "leave out forget.round"),
        ("last", 2, [*GO, "train.lr=1"], "a replay that forgets cannot also change train"),
        ("branch", 2, GO, "the stored run is a replay"),
        ("part", 1, GO, "the stored run has not finished"),
        ("unlearned", 4, ["forget.client=1"], "cannot change forget in a run that has unlearned"),
        ("unlearned", 4, ["unlearn=reset"], "cannot change unlearn in a run that has unlearned"),
        ("unlearned", 1, [], "for earlier rounds, replay"),
    ],
)
def test_a_fault_in_a_replay(stored, tmp_path, source, start, sets, message):
    flags, out = [word for each in sets for word in ("--set", each)], tmp_path / "out"
    done = fedtrial("replay", stored[source], "--from", start, "--out", out, *flags, status=2)
    assert_refused(done, message, out)


@pytest.mark.parametrize("method", ["federaser", "pga"])
def test_models_that_were_not_kept_are_computed_again(tmp_path, method):
    study = STORED | {"forget": {"client": 0}, "unlearn": method}
    run(tmp_path / "out", STORED | {"checkpoint": {"keep": "last"}})
    again = run(tmp_path / "out", study, "--ranks-per-run", 2, ranks=2)
    assert again.row().model_digest == run(tmp_path / "kept", study).row().model_digest


def test_a_replay_that_retrains_names_the_run_whose_data_has_changed(tmp_path):
    rows = Rows(np.zeros((20, 3)), np.arange(20) % 2, np.arange(20) // 10)
    source = run(tmp_path / "stored", STORED | write_data(tmp_path, rows, rows)).run_folder()
    rows.x += 1
    write_data(tmp_path, rows, rows)
    out = tmp_path / "out"
    done = fedtrial("replay", source, "--from", 2, "--set", GO[0], "--out", out, status=2)
    assert_refused(done, f"{source}: the data has changed", out)


def test_no_verdict_counts_the_leaver_of_an_unaudited_run(tmp_path):
    forget = {"client": 0, "audited": False}
    study = {**SMALL, "seeds": 2, "forget": forget, "compare": {"unlearn": ["none", "continue"]}}
    path = write_study(tmp_path / "study.yaml", study)
    text = fedtrial("run", path, "--out", tmp_path / "out").stdout
    assert "Paired difference" in text
    assert "the tail" not in text
