"""Fails the n-th file operation of a study, or kills the process there, and checks the outcome.

Run as a script, it tries every n; see --help. tests/faults/shim.c injects the faults.
"""

import argparse
import collections
import errno
import functools
import os
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from program import PROGRAM, fedtrial, write_study

SHIM = Path(PROGRAM).parent / "tests" / "faults" / "libfault_shim.so"
KILL = 0
FAULTS_ON_RANKS = 60  # each needs mpirun, which is slow to start and to end

TINY = {
    "seeds": 1,
    "data": {"name": "synthetic", "samples": 120, "features": 4, "classes": 2},
    "partition": {"name": "iid", "clients": 3},
    "model": "logistic",
    "train": {"rounds": 3, "cohort": 2, "batch": 16, "lr": 0.1},
    "checkpoint": {"seconds": 0},
}
TWO_ROUNDS = {"rounds": 2, "batch": 16, "lr": 0.1}

# `stops` is how many jobs of one round each come before the resume. A `parent` is run first.
Case = collections.namedtuple("Case", "study stops ranks parent", defaults=(2, 1, None))
ERASER = {
    **TINY,
    "train": TWO_ROUNDS,
    "forget": {"client": 0},
    "unlearn": {"name": "federaser", "every": 1},
    "checkpoint": {"seconds": 0, "keep": "all"},
}
CASES = {
    "personalization": Case({**TINY, "method": "ditto"}),
    "unlearning": Case(ERASER, stops=5),
    "privacy": Case({**TINY, "method": "dp-sgd", "privacy": {"epsilon": 4}}),
    "incentives": Case(
        {
            **TINY,
            "train": {**TWO_ROUNDS, "rounds": 3},
            "attack": {"noise": 3},
            "mechanism": "payments",
        }
    ),
    "keep-last": Case(
        {**TINY, "method": "scaffold", "checkpoint": {"seconds": 0, "keep": "last"}},
    ),
    # The parent stores only its last state, so the replay computes two of its rounds again.
    "replay": Case(
        {"train": {"lr": 0.05}},
        stops=1,
        parent={**TINY, "method": "scaffold", "checkpoint": {"keep": "last"}},
    ),
    "two-ranks": Case(ERASER, stops=5, ranks=2),
}

# The calls that change the folder. A kill anywhere else leaves what a kill at the next one does.
CHANGES = {"create", "mkdir", "pwrite", "ftruncate", "fclose", "rename", "unlink", "rmdir"}

# What each call can fail with. From `lock` and `access`, EACCES would be an answer, not a failure.
READING = (errno.EIO, errno.EACCES, errno.ENOMEM, errno.ESTALE)
WRITING = (errno.EIO, errno.ENOSPC, errno.EDQUOT, errno.ESTALE)
ERRNOS = {
    **dict.fromkeys(CHANGES | {"fsync", "close"}, WRITING),
    **dict.fromkeys(["open", "create", "scandir"], (*READING, errno.EMFILE)),
    **dict.fromkeys(["lock", "access"], (errno.EIO, errno.ENOMEM, errno.ESTALE)),
}

Fault = collections.namedtuple("Fault", "rank n call cause")


def shim(**settings):
    """The environment that loads the shim; shim.c explains the settings."""
    faults = {f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(SHIM), "ASAN_OPTIONS": asan, **faults}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@functools.lru_cache(16)
def arrays(path, _contents):
    """Every array of a file, but for those that tell of time and of the jobs that did the work.

    The contents only key the cache.
    """
    found = {}

    def keep(name):
        if not re.search(rb"^provenance|seconds|resumed_from", name):
            array = h5py.h5o.open(file.id, name)
            if isinstance(array, h5py.h5d.DatasetID):
                values = np.empty(array.shape, array.dtype)
                array.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
                found[name] = values.tobytes()

    with h5py.File(path) as file:
        file.id.links.visit(keep)
    return found


def last_round(path):
    return int(path.stem.split("-")[2])


def is_superseded(segment, stored):
    """Whether a later segment that stands alone, or the replay's result, has replaced this one."""
    if segment.parent.name.startswith("parent-") and segment.parent.parent / "run.h5" in stored:
        return True
    later = [path for path in stored if path.match(f"{segment.parent}/rounds-000001-*.h5")]
    return any(last_round(path) >= last_round(segment) for path in later)


class Bench:
    """One case at one `start`: its "first" run, a "resume", or a "repair" once it has finished."""

    def __init__(self, scratch, name, start):
        self.case, self.start, self.scratch = CASES[name], start, scratch.resolve()
        self.root, self.log = self.scratch / "root", self.scratch / "log"
        self.out = self.root / "out"
        self.root.mkdir(parents=True)
        study = self.case.study
        if self.case.parent:
            path = write_study(self.scratch / "parent.yaml", self.case.parent)
            fedtrial("run", path, "--out", self.root / "parent")
            (run,) = (self.root / "parent" / "runs").iterdir()
            study = {**study, "replay": {"run": str(run), "from": 2}}
        self.run = ("run", write_study(self.root / "study.yaml", study), "--out", self.out)

        fedtrial(*self.run)
        self.expected = self.tables()
        if start != "repair":
            shutil.rmtree(self.out)
        for _ in range(self.case.stops if start == "resume" else 0):
            fedtrial(*self.run, "--time-limit", 0, status=75)
        self.before = files(self.root)
        shutil.copytree(self.root, self.scratch / "start")
        self.recovered = set()

    def tables(self):
        paths = [self.out / "results.h5", *self.out.glob("runs/*/run.h5")]
        return {
            (path, name): bits
            for path in paths
            for name, bits in arrays(path, path.read_bytes()).items()
        }

    def attempt(self, rank, **fault):
        """Runs from the start, and returns the process and the operations that it came to."""
        shutil.rmtree(self.root)
        shutil.copytree(self.scratch / "start", self.root)
        self.log.write_text("")
        ranks = self.case.ranks
        env = shim(match=f"* {self.root}*", log=self.log, rank=rank if ranks > 1 else -1, **fault)
        # A killed Open MPI leaves its shared memory and session files behind.
        litter = str(self.scratch)
        env |= {"TMPDIR": litter, "OMPI_MCA_btl_vader_backing_directory": litter}
        words = (*self.run, "--ranks-per-run", ranks)
        words = ("verify", self.out, "--repair") if self.start == "repair" else words
        done = fedtrial(*words, ranks=ranks, status=None, env=env)
        return done, [line.split(" ", 1) for line in self.log.read_text().splitlines()]

    def faults(self, seed=0):
        """A failure of every operation, and a kill at each one that changes the folder."""
        chance, faults = random.Random(seed), []
        for rank in range(self.case.ranks):
            done, operations = self.attempt(rank)
            assert done.returncode == 0, done.stderr
            for n, (call, _) in enumerate(operations, 1):
                faults.append(Fault(rank, n, call, chance.choice(ERRNOS.get(call, READING))))
                if call in CHANGES:
                    faults.append(Fault(rank, n, call, KILL))
        return faults

    def check(self, fault):
        """Injects a fault, and returns how the job ended: "killed", "reported" or "harmless"."""
        done, operations = self.attempt(fault.rank, at=fault.n, errno=fault.cause)
        said = done.stdout + done.stderr
        story = f"{fault} at {operations[fault.n - 1 : fault.n]}: status {done.returncode}\n{said}"
        assert operations[fault.n - 1][0] == fault.call, story
        assert "damaged" not in said and "warning" not in said, story
        stored = files(self.root)
        self.check_nothing_lost(fault, operations, stored, story)
        if done.returncode == 0:
            # Only cleaning up, or a step that was not needed, may fail without a word.
            assert fault.cause != KILL and fault.call not in {"pread", "pwrite", "fsync"}, story
            self.check_tables(story)
            return "harmless"
        if fault.cause != KILL:
            assert done.returncode == 1 and said.count(os.strerror(fault.cause)) == 1, story
        self.check_resume(stored, story)
        return "killed" if fault.cause == KILL else "reported"

    def check_nothing_lost(self, fault, operations, stored, story):
        renamed = [
            Path(path)
            for n, (call, path) in enumerate(operations, 1)
            if call == "rename" and n != fault.n
        ]
        assert not [path for path in renamed if path in self.before and "runs" in path.parts], story
        assert all(path.suffix in {".h5", ".yaml"} for path in renamed), story
        for path in [*self.before, *renamed]:
            if path not in stored:
                assert path.match("rounds-*.h5") and is_superseded(path, stored), story
            elif path not in renamed and path.parent != self.out:
                assert stored[path] == self.before[path], story

    def check_resume(self, stored, story):
        # Many faults leave the very same bytes, and so the same resume.
        state = hash(frozenset(stored.items()))
        if state in self.recovered:
            return
        done = fedtrial(*self.run, status=None)
        story += f"The resume: status {done.returncode}\n{done.stderr}"
        assert done.returncode == 0 and "warning" not in done.stderr, story
        self.check_tables(story)
        for result in self.out.glob("runs/*/run.h5"):
            if result in stored:
                assert result.read_bytes() == stored[result], story
                continue
            segments = [path for path in stored if path.match(f"{result.parent}/rounds-*.h5")]
            with h5py.File(result) as file:
                resumed_from = file["summary/resumed_from"][0]
            assert resumed_from == max(map(last_round, segments), default=0), story
        assert not list(self.out.glob("runs/*/*.draft")), story
        self.recovered.add(state)

    def check_tables(self, story):
        assert (self.out / "results.h5").exists(), story
        tables = self.tables()
        differing = {key for key, _ in tables.items() ^ self.expected.items()}
        assert not differing, f"{story}\nThese differ: {sorted(differing)}"


def sample(faults, count, seed):
    """Takes turns among the kinds of fault, since most operations are reads and writes."""
    seen, turns = collections.Counter(), {}
    for fault in random.Random(seed).sample(faults, len(faults)):
        kind = (fault.rank, fault.call, fault.cause == KILL)
        turns[fault] = seen[kind]
        seen[kind] += 1
    return sorted(turns, key=turns.get)[:count]


BENCHES = [(name, start) for name in CASES for start in ("first", "resume")]
BENCHES.append(("personalization", "repair"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--sample", type=int, help="only this many faults for each case and start")
    parser.add_argument("--seed", type=int, default=0, help="chooses the errnos and the sample")
    arguments = parser.parse_args()
    total = collections.Counter()
    for name, start in (bench for bench in BENCHES if bench[0] in arguments.cases):
        counts = collections.Counter()
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(Path(scratch), name, start)
            faults = bench.faults(arguments.seed)
            count = arguments.sample or (FAULTS_ON_RANKS if bench.case.ranks > 1 else None)
            for fault in sample(faults, count, arguments.seed):
                try:
                    counts[bench.check(fault)] += 1
                except AssertionError as failure:
                    counts["WRONG"] += 1
                    print(f"{name}, {start}: {failure}", file=sys.stderr)
        print(f"{name}, {start}: {counts.total()} of {len(faults)}, {dict(counts)}", flush=True)
        total += counts
    print(f"In all: {total.total()} faults, {dict(total)}")
    return 1 if total["WRONG"] else 0


if __name__ == "__main__":
    sys.exit(main())
