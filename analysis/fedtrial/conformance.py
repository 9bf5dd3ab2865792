"""Checks that a user's component gives the same bits however it is run."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fedtrial.errors import InputError
from fedtrial.handover import Handover
from fedtrial.plugins.components import Aggregation, Method, Unlearning, is_component
from fedtrial.program import StoppedError
from fedtrial.results.loading import load
from fedtrial.studies import Text

# Unequal clients and a partial cohort, so that clients return and change ranks.
STUDY: dict[str, Any] = {
    "data": {"name": "synthetic", "samples": 600, "features": 12, "classes": 4, "separation": 2},
    "partition": {"name": "dirichlet", "clients": 6, "alpha": 0.5},
    "model": {"layers": [{"dense": 9}]},
    "train": {"rounds": 4, "cohort": 4, "batch": 16, "lr": 0.05},
    "checkpoint": {"keep": "all"},
}
KEYS = {Method: "method", Aggregation: "aggregate", Unlearning: "unlearn"}
RANDOM = (
    "gives other results each time, so it draws random numbers that do not follow from the seed. "
    "Use client.rng(purpose) or server.rng(purpose)."
)
HIDDEN = (
    "gives other results {how}, so it keeps hidden state: an attribute, a global variable or a "
    "random generator of its own. Declare state in server_state or client_state, and draw from rng."
)


class Trial:
    def __init__(self, folder: Path, study: Mapping[str, Any]) -> None:
        self.folder, self.study, self.handover = folder, study, Handover()

    def run(self, name: str, *flags: str) -> None:
        self.handover.call("run", self.study, f"--out={self.folder / name}", *flags)

    def bits(self, name: str) -> str:
        results = load(self.folder / name)
        if (results.runs["status"] != "done").any():
            raise InputError("the run diverges, so it cannot be checked; give another study")
        return (
            results.rounds.drop(columns=["run", "arm"]).to_csv()
            + results.clients[["accuracy", "loss"]].to_csv()
        )

    def result(self, name: str, *flags: str) -> str:
        self.run(name, *flags)
        return self.bits(name)

    def resumed(self) -> str:
        """Stopped after each of its rounds, and resumed in a new process."""
        while not (self.folder / "resumed" / "results.h5").exists():
            with suppress(StoppedError):
                self.run("resumed", "--processes=1", "--time-limit=0")
        return self.bits("resumed")

    def replayed(self) -> str:
        first = load(self.folder / "first")
        run = first.folder / "runs" / first.runs["run"].iloc[0]
        middle = len(first.rounds) - 1
        self.handover.call(
            "replay", run, f"--from={middle}", f"--out={self.folder / 'replayed'}", "--processes=1"
        )
        return self.bits("replayed")


def check(component: object, study: Mapping[str, Any] | None = None) -> str:
    """Tests a method, an aggregation rule or an unlearning method, as a class or an instance.

    It runs a small study twice, on three ranks, with a stop after every round, and as a replay.
    `study` replaces keys of that study, such as the model or the data that the component needs.

    Raises ValueError, with the likely cause, unless all give the same bits.
    """
    kind = component if isinstance(component, type) else type(component)
    if not is_component(kind):
        raise InputError(
            "check takes a class that derives from fedtrial.Method, Aggregation or Unlearning"
        )
    key = next(key for base, key in KEYS.items() if issubclass(kind, base))
    forget = {"forget": {"client": 1, "round": 2, "audited": False}} if key == "unlearn" else {}
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(
            Path(folder), {**STUDY, **forget, **(study or {}), "seeds": 1, key: component}
        )
        expected = trial.result("first", "--processes=1")
        tests = {
            RANDOM: lambda: trial.result("second", "--processes=1"),
            HIDDEN.format(how="on three ranks"): lambda: trial.result(
                "ranks", "--processes=3", "--ranks-per-run=3"
            ),
            HIDDEN.format(how="when it is stopped and resumed"): trial.resumed,
            HIDDEN.format(how="in a replay"): trial.replayed,
        }
        for fault, test in tests.items():
            if test() != expected:
                raise InputError(f"{kind.__name__} {fault}")
    return Text(
        f"{kind.__name__} gives the same bits when repeated, on three ranks, resumed and replayed."
    )
