"""The public headers suffice for every built-in, and plug-ins of the first release still work."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from program import ROOT, SMALL, components, fedtrial, run, unpack_released_plugins, write_study

# Study key, struct, and where its built-in components are written.
KINDS = {
    "method": ("method", "src/methods/*/*.[ch]"),
    "unlearn": ("unlearning", "src/unlearning/methods/*.[ch]"),
    "aggregate": ("aggregation", "src/robustness/rules/*.[ch]"),
}
UNLEARNING = {"forget": {"client": 1, "round": 3, "audited": False}}


def compile_plugin(path, include, *sources):
    flags = ["-shared", "-fPIC", "-O1", "-ffp-contract=off", "-Wall", "-Werror", f"-I{include}"]
    subprocess.run(["cc", *flags, "-o", path, *sources, "-lm"], check=True)
    return f"--plugin={path}"


@pytest.mark.parametrize("key", KINDS)
def test_every_built_in_works_as_a_plugin(tmp_path, key):
    struct, pattern = KINDS[key]
    copies = []
    for path in ROOT.glob(pattern):
        copy = tmp_path / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copies.append(shutil.copy(path, copy))
    sources = [path for path in copies if path.suffix == ".c"]
    text = "".join(path.read_text() for path in sources)
    # `retrain` is the engine's reference, which a plug-in cannot stand in for.
    symbols = set(re.findall(rf"^const ft_{struct} (\w+) =", text, re.MULTILINE)) - {"ft_retrain"}
    symbols -= {"ft_no_unlearning", "ft_mean", "ft_fedavg"}  # these have no hooks
    entry = tmp_path / "entry.c"
    entry.write_text(
        f"""#include <fedtrial/plugin.h>
        #include <stdio.h>
        extern const ft_{struct} {", ".join(symbols)};
        static const ft_{struct} *all[] = {{{", ".join("&" + each for each in symbols)}}};
        static char names[{len(symbols)}][64];
        FT_PLUGIN(plugin) {{
            for (int i = 0; i < {len(symbols)}; i++) {{
                ft_{struct} copy = *all[i];
                snprintf(names[i], sizeof names[i], "own-%s", copy.component.name);
                copy.component.name = names[i];
                ft_plugin_add_{struct}(plugin, &copy);
            }}
        }}"""
    )
    copied = f"-I{tmp_path / 'src'}"  # one family may use another's helpers
    plugin = compile_plugin(tmp_path / "all.so", ROOT / "include", copied, entry, *sources)
    names = [name for name in components(key) if name not in ("retrain", "none", "mean", "fedavg")]
    arms = [*names, *(f"own-{name}" for name in names)]
    study = {**SMALL, "seeds": 1, **(UNLEARNING if key == "unlearn" else {})}
    runs = run(tmp_path / "out", {**study, "compare": {key: arms}}, plugin).runs
    assert (runs.status == "done").all()
    assert list(runs.model_digest[: len(names)]) == list(runs.model_digest[len(names) :])


@pytest.mark.parametrize(
    ("name", "key", "keys"),
    [("fedavgm", "method", {}), ("shrink", "unlearn", UNLEARNING), ("clamp", "aggregate", {})],
)
def test_a_released_plugin_works_as_source_and_as_built(tmp_path, name, key, keys):
    unpack_released_plugins(tmp_path)
    study = {**SMALL, "seeds": 1, **keys, key: {name: 0.01}}
    digests = set()
    for label, include in (("then", tmp_path / "include"), ("now", ROOT / "include")):
        source = tmp_path / "examples" / "plugin" / f"{name}.c"
        plugin = compile_plugin(tmp_path / f"{label}.so", include, source)
        row = run(tmp_path / label, study, plugin).row()
        assert row.status == "done"
        digests.add(row.model_digest)
    del study[key]
    assert len(digests) == 1 and run(tmp_path / "plain", study).row().model_digest not in digests


def method_plugin(folder, source, fields):
    (folder / "mine.c").write_text(
        f"""#include <fedtrial/plugin.h>
        {source}
        FT_PLUGIN(plugin) {{
            ft_plugin_add_method(plugin, &(ft_method){{{{"mine", "a test"}}, {fields}}});
        }}"""
    )
    return compile_plugin(folder / "mine.so", ROOT / "include", folder / "mine.c")


# Doubles every gradient in a loss term, and counts the cohort's rows on the server.
STAGE = """
static void declare(void *options, ft_round *round) {
    ft_declare_slot(round, FT_SLOT(.name = "rows", .owner = FT_MESSAGE_SLOT, .count = 1,
                                   .reduce = FT_SUM));
    ft_declare_slot(round, FT_SLOT(.name = "total", .owner = FT_SERVER_SLOT, .count = 1));
}
static void twice(void *context, const ft_loss_rows *batch) {
    for (size_t i = 0; i < batch->count * batch->logit_gradients.stride; i++)
        batch->logit_gradients.values[i] *= 2;
}
static void train(void *options, ft_client *client) {
    ft_matrix logits = {0}, features = {0};
    ft_forward(client, client->global, NULL, 0, &logits, &features);
    if (logits.width != 4 || features.width != 9)
        ft_fail(client->this_round, "wrong widths");
    client->loss_term.apply = twice;
    ft_next_train(client);
    ft_send_numbers(client, "rows", 0, 1, &(double){client->rows});
}
static void observe(void *options, ft_round *round) {
    float *total = ft_slot_values(round, "total");
    *total += *ft_receive_numbers(round, "rows");
    if (round->number == 5)
        ft_fail(round, "%g rows", *total);
}
static const ft_stage stage = FT_STAGE(.declare = declare, .train = train, .observe = observe);
"""


def test_a_stage_with_slots_and_a_loss_term(tmp_path):
    plugin = method_plugin(tmp_path, STAGE, ".stage = &stage")
    train = {**SMALL["train"], "cohort": "all"}
    study = {**SMALL, "seeds": 1, "method": "mine", "train": train}
    mine = run(tmp_path / "mine", study, plugin, "--ranks-per-run", 2, ranks=2)
    plain = {**study, "method": "fedavg", "train": {**train, "lr": 2 * train["lr"]}}
    np.testing.assert_allclose(mine.model(), run(tmp_path / "plain", plain).model(), atol=1e-6)
    # The slot is restored in a replay, and a failure is printed once.
    words = ["--from", 4, "--set", "train.rounds=5", "--out", tmp_path / "on", "--ranks-per-run", 2]
    message = fedtrial("replay", mine.run_folder(), *words, plugin, ranks=2, status=1).stderr
    assert message.count("the `observe` hook of the method 'mine'") == 1
    assert f": {5 * SMALL['data']['samples']} rows" in message


@pytest.mark.parametrize(
    ("source", "fields", "words"),
    [
        (
            "static void f(ft_server *s) { s->kept[0][0] = 1; }",
            ".train = t, .combine = f",
            ["the `combine` hook", "needs .server_vectors"],
        ),
        (
            "static void f(ft_client *c) { t(c); c->kept[0][0] = 1; }",
            ".train = f",
            ["the `train` hook", "needs .client_vectors"],
        ),
        (
            "static void f(ft_client *c) { t(c); c->scale = c->loss; }",
            ".train = f",
            ["the `train` hook", "without .needs_losses"],
        ),
        (
            "static void f(ft_client *c) { t(c); ft_report_change(c, c->model, NULL); }",
            ".train = f",
            ["the `train` hook", "without .reports_change"],
        ),
        (
            'static void f(ft_client *c) { t(c); ft_send_vector(c, "v", 0, c->model, NULL); }',
            ".train = f",
            ["the `train` hook", "no message slot 'v' was declared"],
        ),
    ],
)
def test_state_that_was_not_declared(tmp_path, source, fields, words):
    usual = "static void t(ft_client *c) { ft_train(c, c->step); }\n"
    plugin = method_plugin(tmp_path, usual + source, fields)
    path = write_study(tmp_path / "study.yaml", {**SMALL, "method": "mine"})
    message = fedtrial("run", path, "--out", tmp_path / "out", plugin, status=1).stderr
    assert all(word in message for word in [*words, "of the method 'mine' (plug-in "]), message
