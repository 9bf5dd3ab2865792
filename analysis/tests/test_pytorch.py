"""Skipped without PyTorch, which `.ci/run` installs. `pytest -s` prints the differences."""

import images
import numpy as np
import pytest

import fedtrial

torch = pytest.importorskip("torch")
nn = torch.nn

SIDE = 20


def dense(units):
    return [nn.Flatten(), nn.LazyLinear(units), nn.ReLU()]


def pooled(channels):
    return [nn.LazyConv2d(channels, 5), nn.ReLU(), nn.MaxPool2d(2)]


def normed(channels):
    return [nn.LazyConv2d(channels, 3, padding=1), nn.GroupNorm(2, channels), nn.ReLU()]


BODIES = {
    "logistic": list,
    "mlp": lambda: [*dense(200), *dense(200)],
    "lenet": lambda: [*pooled(6), *pooled(16), *dense(120), *dense(84)],
    "cnn": lambda: [*pooled(32), *pooled(64), *dense(512)],
    "cnn-gn": lambda: [
        *[*normed(32), *normed(64), nn.MaxPool2d(2), *normed(128), nn.MaxPool2d(2)],
        *[*dense(256), nn.Dropout(0.2)],
    ],
}


def network(name):
    net = nn.Sequential(*BODIES[name](), nn.Flatten(), nn.LazyLinear(images.CLASSES)).eval()
    net(torch.zeros(1, 3, SIDE, SIDE))  # fixes the shapes, which loading then checks
    return net


def losses(net, x, labels):
    with torch.no_grad():
        logits = net(torch.from_numpy(x).float())
    return nn.functional.cross_entropy(logits, torch.from_numpy(labels), reduction="none").numpy()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    torch.set_num_threads(1)
    return images.train(tmp_path_factory.mktemp("torch"), list(BODIES), SIDE)


@pytest.mark.parametrize("name", BODIES)
def test_exported_weights_give_the_same_losses(trained, name):
    results, x, labels = trained
    run = results.select(arms=name).runs.run.iloc[0]
    net = network(name)
    layers = nn.ModuleList(m for m in net.modules() if hasattr(m, "weight"))
    layers.load_state_dict({k: torch.from_numpy(v) for k, v in results.weights(run).items()})
    gap = images.assert_stored_losses(results, run, losses(net, x, labels))
    print(f"{name}: the clients' losses differ by at most {gap:.1e}")


def test_a_study_starts_from_a_state_dict(tmp_path):
    torch.manual_seed(0)
    nets = {name: network(name) for name in BODIES}
    for name, net in nets.items():
        for values in net.parameters():  # or every groupnorm would be the same
            values.data += 0.02 * torch.randn_like(values)
        fedtrial.save_weights(tmp_path / f"{name}.h5", net.state_dict())
    models = [{"name": name, "weights": f"{name}.h5"} for name in nets]
    # At this rate no weight moves, so the stored losses are those of the saved networks.
    results, x, labels = images.train(tmp_path, models, SIDE, rounds=1, lr=1e-30)
    for run, (name, net) in zip(results.runs.run, nets.items(), strict=True):
        pairs = zip(results.weights(run, 0).values(), net.state_dict().values(), strict=True)
        assert all(np.array_equal(ours, theirs.numpy()) for ours, theirs in pairs)
        gap = images.assert_stored_losses(results, run, losses(net, x, labels))
        print(f"{name}, from PyTorch: the clients' losses differ by at most {gap:.1e}")


def test_tensors_of_any_kind_are_saved(tmp_path, load):
    layer = nn.Linear(3, 2).bfloat16()
    fedtrial.save_weights(tmp_path / "w.h5", dict(layer.named_parameters()))
    stored = load(tmp_path / "w.h5")["model/0/weight"]
    np.testing.assert_array_equal(stored, layer.weight.detach().float().numpy())
