"""Trains a model in fedtrial and in PyTorch, in double precision, on one client's one batch."""

import copy
import subprocess
from pathlib import Path

import numpy as np
import torch
from modules import cross_entropy
from program import ROOT, run

import fedtrial

CLASSES, VOCABULARY = 5, 11


def images(rows, *shape):
    rng = np.random.default_rng(rows)
    return rng.normal(size=(rows, *shape)).astype(np.float32), np.arange(rows) % CLASSES


def sequences(rows, length, each_position):
    """The first is full, and the others end in padding."""
    rng = np.random.default_rng(length)
    lengths = np.append(length, rng.integers(1, length + 1, rows - 1))
    tokens = rng.integers(1, VOCABULARY, (rows, length)) * (np.arange(length) < lengths[:, None])
    tokens[0, 0] = VOCABULARY - 1
    labels = np.where(tokens > 0, rng.integers(0, CLASSES, tokens.shape), -1)
    return tokens, labels if each_position else np.arange(rows) % CLASSES


def train(folder, model, x, labels, *flags, method="fedavg", **options):
    folder.mkdir(exist_ok=True)
    fedtrial.save_dataset(
        folder / "data.h5",
        x,
        labels,
        test_features=x,
        test_labels=labels,
        tokens=x.dtype.kind == "i",
        class_names=list("abcde"),
    )
    study = {
        "seeds": 1,
        "data": {"name": "file", "path": str(folder / "data.h5")},
        "partition": {"name": "iid", "clients": 1, "min_samples": 1},
        "model": model,
        "method": method,
        "train": {"rounds": 1, "batch": "all", **options},
    }
    run(folder / "out", study, *flags)
    return fedtrial.load(folder / "out")


def weights(results, round=None):
    return results.weights(results.runs.run.iloc[0], round)


def own_state(net):
    return {key: value for key, value in net.state_dict().items() if "num_batches" not in key}


def twin(net, results):
    """A copy of the module in double precision, with the run's first weights."""
    net, start = copy.deepcopy(net).double().train(), weights(results, 0)
    if list(start) == list(net.state_dict()):
        net.load_state_dict({key: torch.from_numpy(value) for key, value in start.items()})
        return net
    for (key, tensor), value in zip(own_state(net).items(), in_torch_order(start), strict=True):
        assert tensor.shape == value.shape, key
        tensor.copy_(torch.from_numpy(value))
    return net


def in_torch_order(state):
    """PyTorch lists an LSTM layer's two weights before its two biases."""
    keys = [key for key in state if "num_batches" not in key]
    for i, key in enumerate(list(keys)):
        if key.split(".")[-1] == "bias_ih_l0" and keys[i + 1].endswith("weight_hh_l0"):
            keys[i], keys[i + 1] = keys[i + 1], keys[i]
    return [state[key] for key in keys]


def tensors(x, labels):
    x = torch.from_numpy(x)
    return x.double() if x.is_floating_point() else x, torch.from_numpy(labels)


def assert_same_change(results, before, after, tolerance):
    """Compares what training changed in each tensor, relative to the largest change in any."""
    start, end = (in_torch_order(weights(results, round)) for round in (0, None))
    expected = {key: (after[key] - before[key]).numpy() for key in before}
    largest = max(np.abs(change).max() for key, change in expected.items() if "running" not in key)
    for (key, change), first, last in zip(expected.items(), start, end, strict=True):
        own = max(largest, np.abs(change).max())
        np.testing.assert_allclose(
            last - first,
            change,
            rtol=0,
            atol=tolerance * own + 2e-7 * np.abs(last).max(),
            err_msg=key,
        )


def assert_same_steps(results, net, x, labels, make_optimizer, steps, clip=None, tolerance=2e-4):
    net, (x, labels) = twin(net, results), tensors(x, labels)
    before = copy.deepcopy(own_state(net))
    optimizer, losses = make_optimizer([p for p in net.parameters() if p.requires_grad]), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = cross_entropy(net(x), labels)
        loss.backward()
        if clip:
            torch.nn.utils.clip_grad_norm_(net.parameters(), clip)
        optimizer.step()
        losses.append(loss.item())
    assert_same_change(results, before, own_state(net), tolerance)
    row = results.runs.iloc[0]
    logits = net.eval()(x)
    np.testing.assert_allclose(row.train_loss, np.mean(losses), rtol=tolerance)
    np.testing.assert_allclose(row.loss, cross_entropy(logits, labels).item(), rtol=tolerance)
    assert row.accuracy == (logits.argmax(-1) == labels)[labels >= 0].double().mean().item()


def assert_same_sgd(folder, model, net, x, labels, lr=0.01, **more):
    """One step shows the gradient; three show momentum and weight decay."""
    results = train(folder / "one", model, x, labels, steps=1, lr=1)
    assert_same_steps(results, net, x, labels, lambda p: torch.optim.SGD(p, 1), 1, **more)
    options = {"lr": lr, "momentum": 0.9, "weight_decay": 0.1}
    results = train(folder / "three", model, x, labels, steps=3, **options)
    assert_same_steps(results, net, x, labels, lambda p: torch.optim.SGD(p, **options), 3, **more)
    return results


def compile_probe(folder):
    path = folder / "probe.so"
    source = Path(__file__).with_name("probe.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{ROOT / 'include'}", "-o", path, source], check=True
    )
    return f"--plugin={path}"


def assert_same_per_row(folder, probe, model, net, x, labels, curvature=True):
    """The sum of the rows' clipped gradients, and the curvature, against torch.func."""
    results = train(folder / "clip", model, x, labels, probe, method="clipped", lr=1)
    net, (rows, truth) = twin(net, results).eval(), tensors(x, labels)
    before = own_state(net)
    learnt = {key: p.detach() for key, p in net.named_parameters() if p.requires_grad}

    def logits(parameters, row):
        return torch.func.functional_call(net, parameters, (row[None],))

    def moved(changes):
        return {
            key: value + sum(change.get(key, 0) for change in changes)
            for key, value in before.items()
        }

    clipped = []
    for row, label in zip(rows, truth, strict=True):
        gradient = torch.func.grad(lambda p, r=row, y=label: cross_entropy(logits(p, r), y))(learnt)
        norm = torch.cat([each.flatten() for each in gradient.values()]).norm()
        clipped.append({key: each * min(1, 0.5 / norm) for key, each in gradient.items()})
    assert_same_change(results, before, moved(clipped), 2e-4)
    if not curvature:
        return

    squares = []
    for row, label in zip(rows, truth, strict=True):
        outputs = net(row[None]).reshape(-1, CLASSES).log_softmax(1)[label.flatten() >= 0]
        for term in outputs.flatten():
            parameters = [p for p in net.parameters() if p.requires_grad]
            gradients = torch.autograd.grad(
                term, parameters, retain_graph=True, materialize_grads=True
            )
            share = term.exp().item() / len(outputs)
            squares.append(
                {key: share * each**2 for key, each in zip(learnt, gradients, strict=True)}
            )
    results = train(folder / "curve", model, x, labels, probe, method="curvature")
    assert_same_change(results, before, moved(squares), 2e-4)
