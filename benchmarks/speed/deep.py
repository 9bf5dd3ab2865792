"""Times the deep models beside PyTorch on one core, and checks `plan`. Use a quiet machine.

It needs a Python with PyTorch and h5py. The data is random, since speed does not depend on it.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import h5py
import torch
from fedtrial_side import Bench, output
from modules import Lstm, Transformer, cross_entropy, resnet
from tables import Row, Table, ratio
from torch import Tensor, nn

TOKENS, LENGTH, CLASSES, LR = 90, 80, 10, 0.001


class Deep(NamedTuple):
    batch: int
    steps: int
    module: Callable[[], nn.Module]


MODELS = {
    "resnet20": Deep(32, 30, lambda: resnet(20, CLASSES)),
    "resnet18": Deep(50, 24, lambda: resnet(18, CLASSES)),
    "lstm": Deep(4, 120, lambda: Lstm(TOKENS, TOKENS, True)),
    "transformer": Deep(16, 40, lambda: Transformer(TOKENS, LENGTH, TOKENS, True)),
}


def write_study(folder: Path, name: str, case: Deep) -> tuple[Path, Tensor, Tensor]:
    rows, are_images = case.batch * case.steps, name.startswith("resnet")
    x = torch.rand(rows, 3, 32, 32) if are_images else torch.randint(1, TOKENS, (rows, LENGTH))
    labels = torch.arange(rows) % CLASSES if are_images else x.roll(1, 1)
    with h5py.File(folder / "data.h5", "w") as file:
        for split, count in (("train", rows), ("test", case.batch)):
            file[f"{split}/{'features' if are_images else 'tokens'}"] = x[:count].numpy()
            file[f"{split}/labels"] = labels[:count].numpy()
    study = {
        "seeds": 1,
        "data": {"name": "file", "path": "data.h5"},
        "partition": {"name": "iid", "clients": 1},
        "model": name,
        "train": {"rounds": 1, "batch": case.batch, "lr": LR},
    }
    (folder / "study.yaml").write_text(json.dumps(study))
    return folder / "study.yaml", x, labels


def torch_epoch(case: Deep, x: Tensor, labels: Tensor, variant: str) -> Callable[[], float]:
    net = case.module()
    if variant == "channels last":
        net, x = (
            net.to(memory_format=torch.channels_last),
            x.contiguous(memory_format=torch.channels_last),
        )
    forward = torch.compile(net) if variant == "compiled" else net
    tensors = list(net.parameters())

    def epoch() -> float:
        torch.backends.mkldnn.enabled = variant != "without oneDNN"
        start = time.perf_counter()
        for rows, targets in zip(x.split(case.batch), labels.split(case.batch), strict=True):
            gradients = torch.autograd.grad(cross_entropy(forward(rows), targets), tensors)
            with torch.no_grad():
                torch._foreach_add_(tensors, gradients, alpha=-LR)
        return time.perf_counter() - start

    return epoch


def best_variant(case: Deep, x: Tensor, labels: Tensor, compiles: bool) -> str:
    variants = (
        ["plain", "without oneDNN"] + ["channels last"] * (x.dim() == 4) + ["compiled"] * compiles
    )
    rows = 2 * case.batch
    trials = {each: torch_epoch(case, x[:rows], labels[:rows], each) for each in variants}
    return min(trials, key=lambda each: min(trials[each]() for _ in range(3)))


def measure(bench: Bench, name: str, compiles: bool) -> Row:
    case = MODELS[name]
    study, x, labels = write_study(bench.folder, name, case)
    variant = best_variant(case, x, labels, compiles)
    epoch = torch_epoch(case, x, labels, variant)
    epoch()
    pairs = [(bench.run(study), epoch()) for _ in range(bench.repeats)]
    ours = [float(outcome.runs["train_seconds"][0]) for outcome, _ in pairs]
    theirs = [seconds for _, seconds in pairs]
    plan = output([bench.program, "plan", str(study), "--set", "train.rounds=100"])
    hours = float(plan.split("Time:")[1].split()[0])
    return {
        "Model, batch": f"`{name}`, {case.batch}",
        "Rows a second": f"{len(x) / median(ours):,.0f}",
        "PyTorch": f"{len(x) / median(theirs):,.0f} ({variant})",
        "Lead": ratio(theirs, ours),
        "Peak MiB": f"{max(outcome.mebibytes[0] for outcome, _ in pairs):,.0f}",
        "`plan` / measured": f"{hours * 3600 / 100 / median(ours):.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--compile", action="store_true", help="also try torch.compile")
    options = parser.parse_args()
    core = max(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    # Once glibc has freed a large block it keeps such memory, which spares PyTorch page faults.
    torch.empty(31 << 20, dtype=torch.uint8)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.program, Path(), Path(folder), core, options.repeats)
        rows = [measure(bench, name, options.compile) for name in options.models]
    method = (
        f"Training alone, by SGD on one core; medians of {options.repeats} alternating runs. "
        f"PyTorch {torch.__version__} keeps the fastest variant of a short trial."
    )
    print(Table(rows, method).markdown(), end="")


if __name__ == "__main__":
    main()
