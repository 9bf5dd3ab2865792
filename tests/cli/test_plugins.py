"""--plugin: what it refuses, what names a run, and what a plug-in may call."""

import re
import shutil
import subprocess

import pytest
from program import PROGRAM, ROOT, SMALL, Results, command, environment, fedtrial, run, write_study

SOURCE = """\
#include <fedtrial/plugin.h>
{top}
typedef struct {{ double a; int64_t n; int word; float narrow; }} options;
#define ROW(...) FT_OPTION(options, __VA_ARGS__)
#define A ROW(a, FT_REAL, "0.5", "[0, 1]", "scales the update")
static const ft_option table[] = {{{rows}, {{0}}}};
static void train(ft_client *client) {{
    client->scale = ((const options *)client->options)->a;
    ft_train(client, client->step);
}}
FT_PLUGIN(plugin) {{
    ft_method m = {{.component = {{.name = "mine", .summary = "a test", .options = table,
                                 .options_size = sizeof(options)}}, .train = train}};
    {edit};
    ft_plugin_add_method(plugin, &m);
}}
"""
STUDY = {**SMALL, "compare": {"method": ["fedavg", "mine"]}}


def compile_source(path, source, *flags):
    words = ["cc", "-shared", "-fPIC", f"-I{ROOT}/include", "-o", path, "-xc", "-", "-lm", *flags]
    return subprocess.run(words, input=source, text=True, capture_output=True, check=False)


def build(path, *flags, top="", rows="A", edit=""):
    path.parent.mkdir(exist_ok=True)
    done = compile_source(path, SOURCE.format(top=top, rows=rows, edit=edit), *flags)
    assert done.returncode == 0, done.stderr
    return path


def digest(path):
    listing = fedtrial("list", "method", "mine", "--plugin", path).stdout
    return re.search(r"plug-in with digest (\w{16})\n", listing)[1]


def refusal(*paths, **options):
    message = fedtrial("list", *(f"--plugin={path}" for path in paths), status=2, **options).stderr
    assert message.startswith(f"fedtrial: {paths[-1]}: ") and message.count("\n") == 1
    return message


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    return build(tmp_path_factory.mktemp("first") / "mine.so")


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    return build(tmp_path_factory.mktemp("second") / "mine.so", "-O1")


@pytest.fixture(scope="module")
def stored(mine, tmp_path_factory):
    return run(tmp_path_factory.mktemp("stored") / "out", STUDY, "--plugin", mine)


@pytest.mark.skipif(not shutil.which("gcc"), reason="only GCC lists a file's declarations")
def test_the_program_exports_exactly_the_public_functions(tmp_path):
    source = "".join(f'#include "{path}"\n' for path in ROOT.glob("include/fedtrial/*.h"))
    words = ["gcc", f"-I{ROOT}/include", "-fsyntax-only", "-aux-info", tmp_path / "all", "-xc", "-"]
    subprocess.run(words, input=source, text=True, check=True)
    pattern = r"/include/fedtrial/\w+\.h:.* \*/ extern [^(]*?(\w+) \("
    declared = set(re.findall(pattern, (tmp_path / "all").read_text()))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", PROGRAM], text=True)
    # The other symbols are the libraries' own variables.
    exported = set(re.findall(r" (?:T |\w (?=ft_))(\w+)", symbols))
    assert exported - {"_start", "main"} == declared and "ft_train" in declared


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ('m.component.name = "FedAvg"', "method 'FedAvg': the name is taken by one that is built"),
        ("ft_plugin_add_method(plugin, &m)", "the name is taken by the plug-in with digest"),
        ("m.component.name = NULL", "a name is 1 to 60 letters"),
        ('m.component.name = "my.method"', "a name is 1 to 60 letters"),
        ("m.component.summary = NULL", "it has no summary"),
        ("m.train = NULL", "method 'mine': it has no `train` hook"),
        ("m.server_vectors = FT_MAX_VECTORS + 1", "server_vectors is 5, and may be 0 to 4"),
        ("m.client_vectors = -1", "client_vectors is -1"),
        ("m.client_numbers = FT_MAX_NUMBERS + 1", "client_numbers is 5"),
        ("m.component.options_size = 0", "row 1 of the option table has no field of its own"),
        ("return", "adds no component"),
        ("ft_plugin_add_method(plugin, NULL)", "the method that it adds is NULL"),
        ("void ft_arena_create(void); ft_arena_create()", "undefined symbol: ft_arena_create;"),
        (
            "ft_plugin_add_aggregation(plugin, &(ft_aggregation){m.component})",
            "aggregation rule 'mine': it has no `combine` hook",
        ),
        (
            "ft_plugin_add_unlearning(plugin, &(ft_unlearning){m.component})",
            "unlearning method 'mine': it has no `rounds` hook",
        ),
        (
            "ft_plugin_add_unlearning(plugin, &(ft_unlearning){m.component, .vectors = 5})",
            "vectors is 5",
        ),
    ],
)
def test_a_faulty_component(tmp_path, edit, message):
    assert message in refusal(build(tmp_path / "bad.so", edit=edit))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A, A", "row 2 of the option table has no field of its own"),
        ('{"x", 0, FT_COMPONENTS}', "row 1 of the option table"),
        ('A, {"A", 8, FT_INTEGER, "1", NULL, ""}', "option 'A': it is declared twice"),
        ('{"label", 0, FT_REAL, "1", NULL, ""}', "'label' is a key of every method"),
        ('ROW(a, FT_REAL, "1", NULL, NULL)', "option 'a': it has no help"),
        ('ROW(a, FT_REAL, "2", "[0, 1]", "")', "its default '2' is not a number from 0 to 1"),
        ('ROW(n, FT_INTEGER, "0.5", NULL, "")', "its default '0.5' is not a whole number"),
        ('ROW(word, FT_WORD, "x", NULL, "")', "its range must list words"),
        ('ROW(word, FT_WORD, "x", "x|", "")', "its range must list words"),
        *(
            (f'ROW(a, FT_REAL, "1", "{text}", "")', "its range must be NULL or an interval")
            for text in ("", "0..1", "[0", "[0, 1", "[2, 1]")
        ),
    ],
)
def test_a_malformed_option_table(tmp_path, rows, message):
    assert message in refusal(build(tmp_path / "bad.so", rows=rows))


def test_a_field_of_the_wrong_type_does_not_compile(tmp_path):
    source = SOURCE.format(top="", rows='ROW(narrow, FT_REAL, "1", NULL, "")', edit="")
    done = compile_source(tmp_path / "bad.so", source)
    assert done.returncode != 0 and "another C type" in done.stderr


@pytest.mark.parametrize("macro", ["FT_ABI_VERSION", "FT_ABI_SIZES"])
def test_other_headers(tmp_path, macro):
    path = build(tmp_path / "old.so", top=f"#undef {macro}\n#define {macro} 0")
    assert re.search(r"built for ABI .*; compile it again", refusal(path))


def test_a_file_that_is_no_plugin(mine, tmp_path):
    assert "cannot read: No such file" in refusal(tmp_path / "nowhere.so")
    assert "not a shared object" in refusal(tmp_path)
    assert "not a shared object" in refusal(ROOT / "examples/plugin/fedavgm.c")
    path, whole = tmp_path / "bad.so", mine.read_bytes()
    for length, message in ((0, "empty"), (20, "not a shared"), (5000, "cut short"), (-1, "short")):
        path.write_bytes(whole[:length])
        assert message in refusal(path)
    compile_source(path, "int unrelated;")
    assert "has no FT_PLUGIN" in refusal(path)


def test_a_bare_name_is_a_path(mine, tmp_path):
    search = {"LD_LIBRARY_PATH": str(mine.parent)}
    assert "No such file" in refusal("mine.so", cwd=tmp_path, env=search)
    assert "  mine: a test" in fedtrial("list", "--plugin", "mine.so", cwd=mine.parent).stdout


def test_a_file_given_twice_counts_once(mine, rebuilt):
    assert fedtrial("list", "--plugin", mine, "--plugin", mine).stdout.count("  mine: ") == 1
    assert f"taken by the plug-in with digest {digest(mine)}" in refusal(mine, rebuilt)


def test_the_digest_names_its_own_runs_alone(mine, rebuilt, stored, tmp_path):
    unused = build(tmp_path / "unused.so", edit='m.component.name = "unused"')
    moved = shutil.copy(mine, tmp_path / "moved.so")
    same = run(tmp_path / "same", STUDY, "--plugin", unused, "--plugin", moved)
    assert same.bits() == stored.bits()
    other = run(tmp_path / "other", STUDY, "--plugin", rebuilt)
    assert other.row("mine").run != stored.row("mine").run
    assert other.row("fedavg").run == stored.row("fedavg").run
    assert run(tmp_path / "plain", SMALL).row().run == stored.row("fedavg").run


def test_loading_leaves_the_arithmetic_alone(stored, tmp_path):
    top = "#include <fenv.h>\n__attribute__((constructor)) void up(void) { fesetround(FE_UPWARD); }"
    results = run(tmp_path / "out", SMALL, "--plugin", build(tmp_path / "up.so", top=top))
    assert results.row().model_digest == stored.row("fedavg").model_digest


def test_replay_and_verify_notice_another_build_or_none(mine, rebuilt, stored, tmp_path):
    replay = ["replay", stored.run_folder("mine"), "--from", 2, "--out", tmp_path]
    for flags, message in (
        ([], f"'mine' came from a plug-in with digest {digest(mine)}; name that file"),
        (["--plugin", rebuilt], f"(digest {digest(mine)}, now {digest(rebuilt)})"),
    ):
        assert message in fedtrial(*replay, *flags, status=2).stderr
        verdict = fedtrial("verify", stored.folder, *flags).stdout
        assert "No rounds of 1 run were computed again" in verdict and message in verdict


@pytest.mark.parametrize("change", ["method.a=1", "method=fedavg", "method.name=fedavg"])
def test_a_replay_may_change_the_method(mine, stored, tmp_path, change):
    # With a = 1 the plug-in is FedAvg.
    words = ["--from", 0, "--out", tmp_path, "--plugin", mine, "--set", change]
    fedtrial("replay", stored.run_folder("mine"), *words)
    assert Results(tmp_path).row().model_digest == stored.row("fedavg").model_digest


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": "mine"}, "needs --plugin FILE"),
        ({"method": {"name": "mine", "plugin": "./mine.so"}}, "a study never loads code"),
        ({"plugin": "./mine.so"}, "unknown key 'plugin'"),
    ],
)
def test_a_study_loads_no_code(mine, keys, message):
    path = write_study(mine.parent / "study.yaml", {**SMALL, **keys})
    assert message in fedtrial("plan", path, status=2, cwd=mine.parent).stderr


@pytest.mark.parametrize("second", ["rebuilt", "missing", "none"])
def test_ranks_must_agree(mine, rebuilt, tmp_path, second):
    flags, message = {
        "rebuilt": (["--plugin", rebuilt], "differ from those of rank 0"),
        "missing": (["--plugin", "nowhere.so"], "nowhere.so (on rank 1): cannot read"),
        "none": ([], "rank 1 (none) differ"),
    }[second]
    words = command("run", write_study(tmp_path / "study.yaml", STUDY))
    done = subprocess.run(
        ["mpirun", "-n", "1", *words, "--plugin", mine, ":", "-n", "1", *words, *flags],
        env=environment(),
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 2 and done.stderr.count(message) == 1, done.stderr
    assert not (tmp_path / "results").exists()
