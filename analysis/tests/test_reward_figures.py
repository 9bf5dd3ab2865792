import re

import h5py
import numpy as np
import program
import pytest
from reading import Page

import fedtrial
from fedtrial import figures

pytestmark = pytest.mark.filterwarnings("error")

STUDY = program.SMALL | {
    "seeds": 2,
    "model": "logistic",
    "train": {"rounds": 5, "steps": 1, "weighting": "uniform"},
    "evaluate": {"every": 0},
    "attack": "noise",
    "mechanism": {"name": "payments", "penalty": 0.25},
}
STRENGTHS = {"attack.strength": [300, 0, 100]}
RULES = {"aggregate": ["mean", "median"]}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rewards") / "out"
    return program.run(folder, STUDY | {"compare": STRENGTHS, "sweep": RULES})


def drawn(figure):
    return [[line.get_xydata() for line in axes.lines[1:]] for axes in figure.axes]


def rises(runs):
    """Of the stored reward over strength 0: strengths by seeds."""
    rewards = runs.pivot(index="attack_strength", columns="seed", values="attacker_reward")
    return rewards - rewards.loc[0]


def test_lines_are_the_programs_table_of_rewards(stored):
    text = program.fedtrial("report", stored.folder).stdout
    heading, *rows = re.search(r"best strength:\n(.*?)\n\n", text, re.DOTALL)[1].splitlines()
    table = np.array([row.replace("*", "").split() for row in rows], float)
    figure = figures.reward_against_strength(
        fedtrial.load(stored.folder).select(settings="aggregate=mean")
    )
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == re.findall(r"C = \S+", heading)
    assert len(names) == 5
    for index, line in enumerate(drawn(figure)[0]):
        np.testing.assert_allclose(line, table[:, [0, index + 1]], rtol=0.005)


def test_the_studys_penalty_gives_its_rewards_whether_compared_or_swept(stored, tmp_path):
    swept = program.run(tmp_path / "out", STUDY | {"compare": RULES, "sweep": STRENGTHS})
    for folder in (stored.folder, swept.folder):
        figure = figures.reward_against_strength(fedtrial.load(folder), [0.25])
        for axes, (rule, runs) in zip(figure.axes, stored.runs.groupby("aggregate"), strict=True):
            assert axes.get_title() == f"noise by 1, {rule}"
            seeds = rises(runs)
            np.testing.assert_allclose(axes.lines[1].get_xydata(), seeds.mean(axis=1).reset_index())
            heights = np.unique(axes.collections[0].get_paths()[0].vertices[:, 1])
            np.testing.assert_allclose(heights, np.unique(seeds))


def test_the_noisy_reply_has_a_line_for_each_penalty_run(tmp_path):
    more = {"attack": {"name": "noise", "lambda": 2}, "mechanism": "noisy-reply"}
    more |= {"compare": STRENGTHS, "sweep": {"mechanism.penalty": [0.001, 0.1]}}
    stored = program.run(tmp_path / "out", STUDY | more)
    results = fedtrial.load(stored.folder)
    expected = [
        rises(runs).mean(axis=1).reset_index() for _, runs in stored.runs.groupby("penalty")
    ]
    np.testing.assert_allclose(drawn(figures.reward_against_strength(results)), [expected])
    with pytest.raises(ValueError, match="none of these penalties"):
        figures.reward_against_strength(results, [0.5])


def test_a_diverged_strength_has_no_mark_and_a_shared_bias_no_price(tmp_path):
    more = {"attack": {"name": "bias", "attackers": "all"}}
    more |= {"compare": {"attack.strength": [0, 100, 1e9]}}
    results = fedtrial.load(program.run(tmp_path / "out", STUDY | more).folder)
    (axes,) = figures.reward_against_strength(results).axes
    assert axes.get_title().replace("\n", ", ").endswith("no C deters it, diverged at 1e+09")
    assert list(np.isnan(axes.lines[1].get_ydata())) == [False, False, True]
    # One diverged seed is enough.
    with h5py.File(results.folder / "runs" / results.runs.run[3] / "run.h5", "r+") as file:
        del file["summary/status"]
        status = np.array([b"diverged"], h5py.string_dtype(length=9))
        file.create_dataset("summary/status", data=status, fletcher32=True)
    assert "3 of 6 runs diverged" in program.fedtrial("report", results.folder).stdout
    results = fedtrial.load(results.folder)
    with pytest.raises(ValueError, match="no attack has finished"):
        figures.reward_against_strength(results)


def test_an_attack_without_its_honest_arm_is_not_drawn(stored):
    results = fedtrial.load(stored.folder)
    with pytest.raises(ValueError, match="at strength 0"):
        figures.reward_against_strength(results.select(arms=results.arms[::2]))
    with pytest.raises(ValueError, match="at least 0"):
        figures.reward_against_strength(results, [-1])


def test_the_page_has_the_figure_and_the_rewards(stored):
    report = Page(stored.folder)
    assert "Reward against attack strength" in report.figures
    printed = " ".join(program.fedtrial("report", stored.folder).stdout.split())
    tables = [i for i, row in enumerate(report.rows) if "rivals' loss" in row]
    assert tables
    for first in tables:
        assert " ".join(cell for row in report.rows[first : first + 3] for cell in row) in printed
