"""Studies whose plain numbers mislead, and one whose numbers do not."""

import re

import h5py
import hospitals
import numpy as np
import program
import pytest

import fedtrial
from fedtrial import figures

PRIVATE = {"train": {"rounds": 8, "steps": 3, "batch": 16, "lr": 0.1}, "privacy": {"epsilon": 2}}


class Said:
    """A study's plan and report, each with single spaces, and its results."""

    def __init__(self, folder, study):
        self.plan = " ".join(fedtrial.plan(study).split())
        stored = program.run(folder / "out", study)
        self.report = " ".join(program.fedtrial("report", stored.folder).stdout.split())
        self.results = fedtrial.load(stored.folder)
        self.verdicts = self.results.tables["verdicts"].set_index("arm").verdict

    def warns(self, text, in_plan=True):
        in_notes = any(text in note for note in self.results.notes)
        return in_notes and text in self.report and (text in self.plan) == in_plan


def test_a_sound_study_gets_no_caution(tmp_path):
    data = {"name": "synthetic", "samples": 2000, "test_samples": 1000, "separation": 3}
    methods = {"method": ["fedavg", "fedprox", "ditto"]}
    said = Said(tmp_path, {"seeds": 8, "data": data, "model": "logistic", "compare": methods})
    assert said.results.notes == []
    assert "Caution" not in said.plan + said.report
    assert said.results.comparisons.ci_rows_low.isna().all()  # each seed has its own test rows


@pytest.fixture(scope="module")
def imbalanced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospitals")
    return Said(folder, hospitals.study(folder, compare={"method": ["fedavg", "local"]}))


def test_accuracy_that_imbalance_flatters_is_doubted(imbalanced):
    rows = imbalanced.results.comparisons.set_index("metric")
    assert rows.significant["client_tail"] and rows.mean_diff["client_tail"] > 0
    assert rows.ci_high["auc_client_mean"] < 0
    assert imbalanced.warns("local: Accuracy disagrees with", in_plan=False)
    assert imbalanced.verdicts["local"].startswith("local may help the tail")
    assert "accuracy majority balanced macro-F1 AUC" in imbalanced.report
    chur = imbalanced.results.clients.query("client_name == 'Chur'")
    means = 100 * chur.groupby("arm", observed=True).accuracy.agg(["mean", "std"])
    cells = " ".join(f"{mean:.2f} ({std:.2f})" for mean, std in means.to_numpy())
    assert f"Chur 16 100.00 {cells}" in imbalanced.report


def test_an_interval_covers_the_shared_test_rows(imbalanced):
    results = imbalanced.results
    right = {}
    for run in results.runs.itertuples():
        rows = results.predictions(run.run)
        right.setdefault(run.arm, []).append((rows.p1 > 0.5) == rows.label)
    gain = np.mean(right["local"], axis=0) - np.mean(right["fedavg"], axis=0)
    by_client = [gain[rows.client == client] for client in range(4)]
    error = np.sqrt(sum(own.var() / len(own) for own in by_client)) / 4
    stored = results.comparisons.set_index("metric").loc["client_mean"]
    assert stored.ci_rows_high - stored.mean_diff == pytest.approx(1.97 * error, rel=0.15)
    assert stored.ci_rows_high - stored.mean_diff > 3 * (stored.ci_high - stored.mean_diff)
    interval = f"[{100 * stored.ci_rows_low:+.2f}, {100 * stored.ci_rows_high:+.2f}]"
    assert interval in imbalanced.report.split("also cover the choice of test rows")[1]


def test_the_tail_of_four_clients_is_shown_once(imbalanced):
    assert "arm seeds mean tail Jain" in imbalanced.report
    assert "worst:" not in imbalanced.report


def test_a_choice_at_the_grids_edge_is_marked(tmp_path):
    arms = [{"label": "fixed", "train.lr": 0.05}, {"label": "tuned"}]
    tune = {"train.lr": [1e-5, 1e-4, 1e-3], "metric": "loss"}
    said = Said(tmp_path, hospitals.study(tmp_path, compare={"arms": arms}, tune=tune))
    assert said.warns("tuned: Tuning chose train.lr=0.001, at the edge", in_plan=False)
    assert "train.lr=0.001 for tuned (at the grid's edge)" in said.report
    assert said.verdicts["tuned"].endswith("See the cautions.")
    tune["train.lr"] = [1e-5, 0.05, 100]
    assert "edge" not in Said(tmp_path, hospitals.study(tmp_path, seeds=1, tune=tune)).report


def test_arms_scored_on_other_classes_get_no_verdict(tmp_path):
    partitions = [{"name": "iid", "clients": 3}, {"name": "labels", "labels": 1, "clients": 3}]
    data = {"name": "synthetic", "samples": 2000, "test_samples": 1000, "separation": 3}
    study = {"seeds": 6, "data": data, "model": "logistic", "compare": {"partition": partitions}}
    said = Said(tmp_path, study)
    assert said.warns("labels: 700 of the 1000 test rows, with 7 whole classes, belong to no")
    assert said.warns("so it gets no verdict")
    assert said.verdicts["labels"] == "" and "]*" not in said.report
    assert not said.results.comparisons.significant.any()
    assert "mathbf" not in program.fedtrial("report", tmp_path / "out", "--format=paper").stdout


def test_a_leaver_that_never_trained_is_counted(tmp_path):
    study = {
        "seeds": 6,
        "data": {"name": "synthetic", "samples": 2000},
        "partition": {"name": "iid", "clients": 100},
        "model": "logistic",
        "train": {"rounds": 10, "cohort": "5%", "batch": 5},
        "forget": {"client": 7},
        "compare": {"unlearn": ["retrain", "none"]},
    }
    said = Said(tmp_path, study)
    digests = said.results.runs.groupby("seed").model_digest.nunique()
    assert (digests == 1).sum() == 4
    assert said.warns("On 4 of 6 seeds: The leaver never trains before it leaves")
    assert said.warns("Most clients have fewer than 10 test rows")
    assert said.verdicts["none"].startswith("Whether none forgets cannot be told.")


def test_an_attack_that_never_happens_is_counted():
    study = program.SMALL | {"seeds": 6, "attack": {"name": "noise", "strength": 1, "client": 0}}
    plan = " ".join(fedtrial.plan(study | {"train": {"rounds": 1, "cohort": 2}}).split())
    assert re.search(r"On [1-5] of 6 seeds: No attacker is ever drawn", plan)
    assert "attacker" not in fedtrial.plan(study | {"train": {"rounds": 1}})


def test_unlike_weights_and_work_are_named(tmp_path):
    study = hospitals.study(tmp_path, compare={"method": ["fedavg", "dp-sgd"]}, **PRIVATE)
    said = Said(tmp_path, study)
    assert said.warns("dp-sgd: Clients are weighted without regard to their sizes")
    assert "Caution" not in fedtrial.plan(study | {"train.weighting": "uniform"})
    rules = hospitals.study(tmp_path, compare={"aggregate": ["mean", "median"]})
    assert "median: Clients are weighted" in fedtrial.plan(rules)
    arms = [{"method": "fedavg"}, {"method": "fedprox", "train.epochs": 3}]
    assert "3 times the training" in fedtrial.plan(study | {"train": {}, "compare": {"arms": arms}})
    assert "Caution" not in fedtrial.plan(
        hospitals.study(tmp_path, compare={"train.epochs": [1, 3]})
    )


def test_default_preferences_are_named_and_can_be_shuffled(tmp_path):
    study = hospitals.study(tmp_path, compare={"method": ["dp-sgd", "mfpg"]}, **PRIVATE)
    said = Said(tmp_path, study)
    assert said.warns("dealt in order: Aarau has 1, Basel has 4, Chur has 16, Davos has 64.")
    said = Said(tmp_path, study | {"game": {"name": "privacy", "deal": "seed"}})
    assert "defaults" not in said.report
    dealt = said.results.clients.pivot(index=["seed", "arm"], columns="client", values="beta")
    assert all(sorted(row) == [1, 4, 16, 64] for row in dealt.to_numpy())
    assert len(dealt.drop_duplicates()) > 4 and (dealt.groupby("seed").nunique() == 1).all().all()


@pytest.mark.parametrize("batch", [16, "all"])
def test_every_client_can_have_the_same_epsilon(tmp_path, batch):
    more = PRIVATE | {"seeds": 1, "method": "dp-sgd", "train.batch": batch}
    study = hospitals.study(tmp_path, **more) | {"privacy.same_epsilon": True}
    clients = program.run(tmp_path / "out", study).clients
    assert clients.epsilon_server.between(1.9999, 2).all()
    assert clients.sort_values("n_train").noise_multiplier.is_monotonic_decreasing


def test_each_method_gets_a_curve_over_epsilon_on_all_clients(tmp_path):
    more = {"seeds": 2, "compare": {"method": ["fedavg", "dp-sgd", "mfpg"]}}
    more |= {"sweep": {"privacy.epsilon": [4, 1, 8]}}
    stored = program.run(tmp_path / "out", hospitals.study(tmp_path, **PRIVATE | more))
    (axes,) = figures.accuracy_against_epsilon(fedtrial.load(stored.folder)).axes
    means = 100 * stored.runs.groupby(["arm", "privacy.epsilon"]).client_mean.mean()
    level, *curves = axes.lines
    np.testing.assert_allclose(level.get_ydata(), means["fedavg"].mean())
    for arm, curve in zip(["dp-sgd", "mfpg"], curves, strict=True):
        np.testing.assert_allclose(curve.get_xydata(), means[arm].reset_index(), rtol=1e-6)


def test_privacy_that_no_arm_gives_is_the_first_thing_said(tmp_path):
    said = Said(tmp_path, program.SMALL | {"method": "ditto", "privacy": {"epsilon": 1}})
    assert said.warns("No arm is private") and "use method: dp-sgd" in said.plan
    assert re.search("= - Caution: No arm is private", said.report)
    with pytest.raises(ValueError, match="the private methods are dp-sgd"):
        fedtrial.plan(program.SMALL | {"method": "dp-fedavg"})


def test_a_run_without_a_global_model_points_to_its_clients(imbalanced):
    results = imbalanced.results
    run = results.runs.run.iloc[-1]
    with pytest.raises(ValueError, match="client="):
        results.weights(run)
    by_name, by_number = (results.weights(run, client=client) for client in ("Chur", 2))
    np.testing.assert_array_equal(by_name["0.weight"], by_number["0.weight"])
    with pytest.raises(ValueError, match="did you mean 'Chur'"):
        results.weights(run, client="Chor")


def test_unlearning_leaves_the_leaver_out_and_says_who_forgot(tmp_path):
    study = {
        "seeds": 8,
        "data": {"name": "synthetic", "samples": 800, "classes": 4, "separation": 4},
        "partition": {"name": "labels", "labels": 1, "clients": 4},
        "model": "logistic",
        "forget": {"client": 1},
        "compare": {"unlearn": ["retrain", "none"]},
    }
    said = Said(tmp_path, study)
    stayers = said.results.clients.query("n_forgotten == 0").groupby("run", observed=True).accuracy
    runs = said.results.runs.set_index("run")
    np.testing.assert_allclose(runs.retained_client_mean, stayers.mean()[runs.index])
    np.testing.assert_allclose(runs.retained_client_tail, stayers.min()[runs.index])
    mean = runs.retained_client_mean[runs.arm == "retrain"].agg(["mean", "std"]) * 100
    assert "retrain 8 {:.2f} ({:.2f})".format(*mean) in said.report
    assert said.verdicts["retrain"].startswith(
        "retrain forgets: its accuracy on the rows that left"
    )
    assert said.verdicts["none"].startswith("none does not forget")
    assert not re.search("harmed|margin|0.5 is chance", said.report)


def test_a_lead_over_retraining_may_come_from_the_extra_rounds(tmp_path):
    study = {
        "seeds": 8,
        "data": {"name": "synthetic", "samples": 800, "test_samples": 2000, "separation": 3},
        "partition": {"name": "iid", "clients": 4},
        "model": "logistic",
        "train": {"rounds": 2, "lr": 0.02},
        "forget": {"client": 1},
        "compare": {"unlearn": ["retrain", "none", "continue"]},
    }
    said = Said(tmp_path, study)
    assert said.warns("continue: It plays more rounds than retrain", in_plan=False)
    assert not any(note.startswith("none") and "more rounds" in note for note in said.results.notes)

    flags = "report", said.results.folder, "--format=paper"
    paper = program.fedtrial(*flags, "--metrics=mean_change_original,harmed_retrained").stdout
    own = 100 * said.results.runs.query("arm == 'continue'").filter(regex="^(mean_change|harmed)_")
    assert f"${own.mean_change_original.mean():.2f}\\ (" in paper
    assert f"${own.harmed_retrained.mean():.1f}\\ (" in paper
    refused = program.fedtrial(*flags, "--metrics=churn_noise", status=2).stderr
    assert "cannot show the stored column 'churn_noise'" in refused


def test_a_client_of_one_class_flatters_balanced_accuracy_too(tmp_path):
    more = {"compare": {"method": ["fedavg", "local"]}, "evaluate.metric": "balanced_accuracy"}
    said = Said(tmp_path, hospitals.study(tmp_path, **more))
    assert said.warns("Always answering that class gives them a perfect balanced", in_plan=False)
    assert "disagrees" not in said.report
    flags = "--format=paper", "--metrics=client_mean,auc,auc_client_mean"
    paper = program.fedtrial("report", said.results.folder, *flags).stdout
    assert "{AUC, pooled}" in paper and "are left out of AUC" in paper
    assert "do not allow for the choice of test rows" in paper  # no column is the main metric
    assert "perfect" not in paper.split("caption")[1]
    flags = "--format=paper", "--metrics=client_mean,balanced_accuracy_client_mean"
    caption = program.fedtrial("report", said.results.folder, *flags).stdout.split("caption")[1]
    assert "test rows in these columns only: Mean balanced accuracy." in caption
    assert "a perfect balanced accuracy" in caption and "AUC" not in caption

    # AUC favours fedavg on these rows, so a lead of local in balanced accuracy must be doubted.
    for run in said.results.runs.query("arm == 'local'").run:
        with h5py.File(said.results.folder / "runs" / run / "run.h5", "r+") as file:
            file["summary/balanced_accuracy_client_mean"][0] += 0.2
    report = " ".join(program.fedtrial("report", said.results.folder).stdout.split())
    assert "local: AUC, which leaves out clients of one class, disagrees" in report
    assert "may raise the mean. See the cautions." in report


def test_an_outlying_seed_is_not_blamed_on_the_test_rows(tmp_path):
    study = hospitals.study(tmp_path, compare={"method": ["fedavg", "fedprox"]})
    stored = program.run(tmp_path / "out", study)
    for run in stored.runs.itertuples():
        gain = 0 if run.arm == "fedavg" else 0.4 if run.seed == 0 else 0.001
        with h5py.File(stored.folder / "runs" / run.run / "run.h5", "r+") as file:
            for column in ("client_mean", "client_tail"):
                file[f"summary/{column}"][0] = 0.5 + gain
    report = " ".join(program.fedtrial("report", stored.folder).stdout.split())
    assert "fedprox: A difference is marked * though its interval includes 0" in report
    assert "other rows could reverse it" not in report


def test_two_named_leavers(tmp_path):
    forget = [{"client": "Chur", "round": 4}, {"client": "Davos", "round": 6}]
    more = {"forget": forget, "compare": {"unlearn": ["retrain", "continue"]}}
    more |= {"seeds": 2, "evaluate": {"every": 1, "metric": "auc"}}
    said = Said(tmp_path, hospitals.study(tmp_path, **more))
    assert said.warns("evaluate.metric is auc, but", in_plan=False)
    assert said.verdicts["continue"].startswith("On request 1 (Chur), continue ")
    runs = said.results.runs
    before, aim = (100 * runs[f"forget_accuracy_{k}"].mean() for k in ("original", "retrained"))
    paper = program.fedtrial("report", said.results.folder, "--format=paper").stdout
    assert f"it is {before:.2f} in the original model" in paper and f"model's {aim:.2f}." in paper
    flags = "--format=paper", "--metrics=request_2.forget_accuracy"
    second = 100 * runs[runs.arm == "continue"]["request_2.forget_accuracy"].mean()
    assert f"${second:.2f}" in program.fedtrial("report", said.results.folder, *flags).stdout

    curves = figures.learning_curves(said.results)
    upright = [line.get_xdata()[0] for line in curves.axes[0].lines if len(line.get_xdata()) == 2]
    assert upright == [4] and "first departure" in curves.caption
    drawn = figures.forgetting_against_cost(said.results, "request_1.forget_accuracy")
    assert drawn.title.startswith("Accuracy on forgotten rows of request 1")
    with pytest.raises(ValueError, match=r"_then' for this figure; it has 'request_1\.forget_acc"):
        figures.forgetting_against_cost(said.results, "request_1.forget_accuracy_then")
