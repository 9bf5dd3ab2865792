"""One setting's table for each suite, or nothing where the setting is not of that suite."""

import math
from decimal import ROUND_CEILING, Context

from fedtrial.metrics import describe
from fedtrial.report.cells import NONE, Setting, arm_table, present, seeds, spread, table
from fedtrial.results.privacy import ALL_TYPES, EPSILONS, OBSERVERS, guarantees
from fedtrial.results.study import Results

FORGETTING = [
    "accuracy",
    "forget_accuracy",
    "lost_class_accuracy",
    "backdoor_success",
    "membership_auc",
    "lira_auc",
    "lira_auc_retrained",
]
HARM = ["worst_drop_retrained", "harmed_retrained"]
# Shadows are unlearned by the arm's method, so these references are each arm's own.
UNSHARED = ["lira_auc_retrained", "lira_auc_noise"]
REFERENCES = {"(original)": "_original", "(retrained)": "_retrained", "(noise floor)": "_noise"}
REWARDS = ["rival_loss", "attacker_loss", "attacker_charge", "attacker_reward"]

ABOUT = {
    "cost": "In unlearning, the noise floor is the gap between two retrainings that differ in "
    "batch order. Worst drop and harmed set the retained clients against the retrained model. "
    "An AUC of 0.5 is chance, and the cost of retraining is 1.",
    "delta": "Each ε is the largest of any such client on any seed, for one run, rounded up. It "
    "cannot be compared with one of other neighbours or another δ. Noise from a known seed "
    "simulates privacy, and does not provide it.",
    "attacker_reward": "An attacker's charge is what it pays at C = 1, and its reward is at the "
    "study's C. The program's report gives the smallest C at which honesty wins.",
}


def unlearning_tables(setting: Setting) -> str:
    gaps = [str(name) for name in setting.runs if str(name).endswith((".parity_gap", ".odds_gap"))]
    forgetting = _beside_references("Forgetting", setting, FORGETTING)
    return forgetting + _beside_references("Cost and side effects", setting, ["cost", *HARM, *gaps])


# The columns that show whether two arms have the same references.
COMPARED = ["seed", "distance_noise", "forget_rows", "lira_auc_original"] + [
    f"{name}_{reference}"
    for name in ("accuracy", "forget_accuracy", "membership_auc")
    for reference in ("original", "retrained")
]


def _beside_references(subject: str, setting: Setting, names: list[str]) -> str:
    """Arms with the same original and retrained models are followed by those models' rows."""
    names = present(setting.runs, names)
    groups: dict[bytes, dict[str, str]] = {}
    for arm, own in setting.runs.groupby("arm", observed=True):
        references = own.filter(COMPARED).to_numpy(float).tobytes()
        groups.setdefault(references, {})[str(arm)] = seeds(own["status"])
    rows = []
    for group in groups.values():
        for arm, done in group.items():
            rows.append([arm, done, *(setting.over_seeds(arm, name) for name in names)])
        first = next(iter(group))
        for label, suffix in REFERENCES.items():
            cells = [setting.over_seeds(first, _reference(name, suffix), name) for name in names]
            if set(cells) != {NONE}:
                count = setting.summaries[first, f"accuracy{suffix}"]["n"]
                rows.append([label, str(count), *cells])
    headings = ["Arm", "Seeds", *setting.headings(names)]
    return table(f"{subject}: mean (standard deviation) over seeds", headings, rows)


def _reference(name: str, suffix: str) -> str:
    """The column that a reference's row shows under this heading, if any."""
    if name in HARM:
        return name.replace("_retrained", suffix) if suffix == "_noise" else ""
    return "" if name + suffix in UNSHARED else name + suffix


def privacy_table(setting: Setting) -> str:
    terms = {row["arm"]: row for row in guarantees(setting.runs).to_dict("records")}
    if not terms:
        return ""
    types = setting.results.tables["privacy_types"]
    types = types[types["setting"] == setting.runs["setting"].iloc[0]]
    metric = describe(setting.results, types["metric"].iloc[0])
    rows = []
    for row in types.to_dict("records"):
        kind = "" if row["privacy_type"] == ALL_TYPES else f", type {row['privacy_type']}"
        cells = [f"{row['arm']}{kind}", spread(row["mean"], row["std"], metric)]
        if own := terms.get(row["arm"]):
            cells += [f"{row['beta']:.3g}", f"{row['budget']:.3g}"]
            cells += [*(_bound(row[name]) for name in EPSILONS), f"{own['delta']:g}"]
            rows.append([*cells, own["neighbours"]])
        else:
            rows.append([*cells, *[NONE] * (3 + len(EPSILONS)), "no guarantee"])
    epsilons = [f"ε against {observer}" for observer in OBSERVERS.values()]
    headings = ["Arm", metric.client_axis, "β", "Budget", *epsilons, "δ", "Neighbours"]
    return table("Privacy by type of client", headings, rows)


def _bound(epsilon: float) -> str:
    """To four digits, and never below the value but for the accountant's own rounding."""
    if not math.isfinite(epsilon):
        return "∞"
    return f"{float(Context(4, ROUND_CEILING).create_decimal(f'{epsilon:.10g}')):.4g}"


def asks_about_rewards(results: Results) -> bool:
    """Attacks with neither a mechanism nor an honest arm are about robustness alone."""
    mechanisms = set(results.runs.get("mechanism_name", ())) - {"", "none"}
    return bool(mechanisms) or "reward_curves" in results.tables


def incentives_table(setting: Setting) -> str:
    if not present(setting.runs, ["attacker_reward"]):
        return ""
    caption = "Incentives: mean (standard deviation) over seeds"
    return arm_table(caption, setting, present(setting.runs, REWARDS), with_tuned=False)
