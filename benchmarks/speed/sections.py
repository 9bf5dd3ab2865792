"""The sections on speed. Each measures, and returns its table with the method under it."""

import sys
from statistics import median

from cases import HEADLINE, MANY_RUNS, ONE_RUN, SHAPES, Case, Timing
from fedtrial_side import STUDIES, Bench, sets
from operations import operations
from race import FAR_BEHIND, python_sides, race
from tables import Resize, Row, Table, ratio, seconds, spread

PEERS = ["PyTorch autograd", "PyTorch by hand", "PyTorch compiled", "pfl"]
PEERS += ["JAX scan", "JAX vmap", "JAX steps"]
SHALLOW_PEERS = ["PyTorch by hand", "pfl"]  # on a deep model, both come down to the autograd loop


def speed(timings: list[Timing]) -> str:
    return spread((timing.samples / timing.seconds for timing in timings), ",.0f")


def share_of_peak(bench: Bench, case: Case, timings: list[Timing]) -> str:
    flops = operations(case) * case.samples / median(seconds(timings))
    return f"{flops / (bench.peak_gflops * 1e9):.0%}"


def workload(case: Case) -> Row:
    return {
        "Model": f"`{case.model}`" + (", 3 x 32 x 32" if case.colour else ""),
        "Batch": str(case.batch),
        "Clients": str(case.clients),
        "Rows x rounds": f"{case.rows:,} x {case.rounds}",
    }


def rate(timings: list[Timing]) -> float:
    return median(timing.samples / timing.seconds for timing in timings)


def headline(bench: Bench, resize: Resize) -> Table:
    leads, speeds = [], []
    with python_sides(bench, *PEERS) as workers:
        for case in (resize(each) for each in HEADLINE if each.model in bench.models):
            able = {k: v for k, v in workers.items() if not (case.is_deep and k in SHALLOW_PEERS)}
            sides = race(bench, case, able, thins=True)
            ours = sides["fedtrial"]
            peer = max(
                (k for k in able if len(sides[k]) == len(ours)), key=lambda k: rate(sides[k])
            )
            pair = ours, sides[peer]
            name = {"Model, batch": f"`{case.model}`, {case.batch}"}
            measures = {
                "Lead": ratio(seconds(sides[peer]), seconds(ours)),
                "Fastest peer": peer,
                "Rows a second": " / ".join(f"{rate(each):,.0f}" for each in pair),
                "Share of peak": " / ".join(share_of_peak(bench, case, each) for each in pair),
                "Accuracy": " / ".join(f"{each[0].accuracy:.0%}" for each in pair),
            }
            leads.append(name | measures)
            speeds.append(name | {k: f"{rate(sides[k]):,.0f}" if k in able else "" for k in PEERS})
    each_peer = Table(
        speeds,
        f"Every peer's rows a second. One that took over {FAR_BEHIND} times as long as the fastest "
        "was not timed again.",
    )
    return Table(
        leads,
        "Pairs are fedtrial / the fastest peer. The share of peak counts nominal operations, so "
        "skipped zeros and Winograd's method can push it past 100%. The runs are short, so "
        f"accuracy is low and varies with batch order.\n\n{each_peer.markdown().rstrip()}",
    )


def shapes(bench: Bench, resize: Resize) -> Table:
    with python_sides(bench, "PyTorch by hand") as workers:
        races = [(case, race(bench, case, workers)) for case in map(resize, SHAPES)]
    rows = []
    for case, sides in races:
        ours, theirs = sides.values()
        measures = {
            "fedtrial": speed(ours),
            "PyTorch by hand": speed(theirs),
            "fedtrial's lead": ratio(seconds(theirs), seconds(ours)),
            "Of peak": " / ".join(share_of_peak(bench, case, each) for each in (ours, theirs)),
            "Accuracy": " / ".join(f"{each[0].accuracy:.1%}" for each in (ours, theirs)),
        }
        rows.append(workload(case) | measures)
    return Table(
        rows,
        "Samples a second; pairs are fedtrial / PyTorch. PyTorch keeps the fastest variant of a "
        "short trial. The three-channel pictures are Fashion-MNIST, tinted and "
        "laid on noise. The runs are short, so accuracy is low and varies with batch order.",
    )


def methods(bench: Bench, resize: Resize) -> Table:
    names = {"fedavg": "FedAvg", "fedprox": "FedProx", "scaffold": "SCAFFOLD"}
    rows = []
    for case in (resize(each) for each in HEADLINE if each.model in bench.models):
        timings: dict[str, list[Timing]] = {name: [] for name in names.values()}
        for _ in range(bench.repeats):
            for method, name in names.items():
                timings[name].append(bench.run(bench.study(case, method=method)).timing())
        accuracy = " / ".join(f"{each[0].accuracy:.1%}" for each in timings.values())
        base = seconds(timings.pop("FedAvg"))
        costs = {name: ratio(seconds(each), base) for name, each in timings.items()}
        rows.append(
            workload(case) | {"FedAvg, seconds": spread(base, ".2f"), **costs, "Accuracy": accuracy}
        )
    return Table(rows, "FedProx and SCAFFOLD are times as a ratio to FedAvg's.")


def ranks(bench: Bench, resize: Resize) -> Table:
    rows = []
    for work, case, seeds, ranks_per_run in [
        ("inside one run", resize(ONE_RUN), 1, "2"),
        ("across four runs", resize(MANY_RUNS), 4, "1"),
    ]:
        unequal = {"name": "dirichlet", "clients": case.clients, "alpha": 0.5}
        study = bench.study(case, partition=unequal, seeds=seeds)
        one, two = [], []
        for _ in range(bench.repeats):
            one.append(bench.run(study))
            two.append(bench.run(study, "--ranks-per-run", ranks_per_run, ranks=2))
        digests = {tuple(outcome.runs["model_digest"]) for outcome in one + two}
        if len(digests) != 1:
            sys.exit(f"the model digests differ {work}: {digests}")
        commands = ([outcome.command_seconds for outcome in each] for each in (one, two))
        measures = {
            "One rank, seconds": spread(seconds(one), ".2f"),
            "Two ranks, seconds": spread(seconds(two), ".2f"),
            "Speed-up": ratio(seconds(one), seconds(two)),
            "Whole command": ratio(*commands),
            "Digests": "equal",
        }
        rows.append({"Ranks share": work} | workload(case) | measures)
    return Table(
        rows,
        "Clients are unequal, from Dirichlet(0.5). Seconds go from the first run's start to the "
        "last run's end. The whole command's speed-up also counts starting MPI and loading data.",
    )


def memory(bench: Bench, resize: Resize) -> Table:
    size = resize(Case("cnn", 10, 60000, 2))
    changes = {
        "seeds": 1,
        "compare": "",
        "data": "{name: fashion-mnist, scale: symmetric}",
        "partition": "{name: dirichlet, clients: 20, alpha: 0.1, balance: true, test: local}",
        "checkpoint.keep": "models",
        "evaluate.every": 1,
        "train.rounds": size.rounds,
        "data.path": bench.source,
        "data.limit": size.rows,
    }
    study = STUDIES / "pfllib.yaml"
    outcomes = [bench.run(study, *sets(changes), ranks=2) for _ in range(bench.repeats)]
    peaks = zip(*(outcome.mebibytes for outcome in outcomes), strict=True)
    row = {
        "Rows x rounds": f"{outcomes[0].timing().samples // size.rounds:,} x {size.rounds}",
        "Seconds a round": spread((each / size.rounds for each in seconds(outcomes)), ".2f"),
        "Peak MiB of each rank": " and ".join(f"{max(rank):.0f}" for rank in peaks),
        "Accuracy": f"{outcomes[0].timing().accuracy:.1%}",
    }
    return Table(
        [row],
        "`benchmarks/studies/pfllib.yaml` on two ranks, with FedAvg, fedtrial's own partition, "
        "default checkpointing and an evaluation every round. A rank's resident memory includes "
        "the data that the ranks share.",
    )
