"""fedtrial.save_model: modules, their functional forms and random graphs train as in PyTorch."""

import math
import random

import numpy as np
import pytest

pytest.importorskip("torch")

import parity
import torch
from modules import Lstm, Transformer, resnet
from parity import CLASSES, VOCABULARY, images, sequences
from program import fedtrial as program
from torch import nn
from torch.nn import functional

import fedtrial

torch.set_num_threads(1)


class Module(nn.Module):
    """A forward function with its parts."""

    def __init__(self, forward, **parts):
        super().__init__()
        self.function = forward
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)


def parameter(*shape):
    return nn.Parameter(torch.randn(*shape) / math.sqrt(shape[-1]))


def functional_cnn():
    def forward(m, x):
        x = functional.conv2d((x - 0.5) / 2, m.filters, padding="same")
        x = functional.max_pool2d(functional.relu(functional.group_norm(x, 2, m.scale, m.shift)), 2)
        x = torch.cat([x, torch.tanh(m.branch(x))], 1)
        x = functional.avg_pool2d(x, 3, 2, 1).view(x.size(0), -1)
        return functional.log_softmax(functional.linear(x, m.head), dim=1)

    parts = {"filters": parameter(4, 2, 3, 3), "scale": parameter(4), "shift": parameter(4)}
    return Module(
        forward,
        **parts,
        branch=nn.Conv2d(4, 3, 1),
        head=parameter(CLASSES, 28),
        unused=nn.Linear(2, 2),
    )


def last_hidden_state():
    def forward(m, x):
        _, (hidden, _) = m.lstm(x.transpose(0, 1))
        return m.head(torch.cat([hidden[0], hidden[-1]], -1))

    return Module(forward, lstm=nn.LSTM(3, 6, 2, bias=False), head=nn.Linear(12, CLASSES))


def encoder():
    def forward(m, tokens):
        x = m.embedding(tokens) * math.sqrt(8) + torch.arange(7 * 8).sin().view(7, 8)
        return m.head(m.encoder(x, src_key_padding_mask=tokens == 0)[:, 0])

    layer = nn.TransformerEncoderLayer(8, 2, 13, dropout=0, batch_first=True)
    stack = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    return Module(
        forward,
        embedding=nn.Embedding(VOCABULARY, 8, padding_idx=0),
        encoder=stack,
        head=nn.Linear(8, CLASSES),
    )


def written_out_attention():
    def split(x):
        return x.view(len(x), 7, 2, 4).transpose(1, 2)

    def forward(m, tokens):
        x = m.embedding(tokens) + m.positions[:, :7]
        scores = split(m.q(x)) @ split(m.k(x)).transpose(-2, -1) / math.sqrt(4)
        scores = scores.masked_fill(m.seen[:7, :7] == 0, -math.inf).softmax(-1)
        x = x + (scores @ split(m.v(x))).transpose(1, 2).contiguous().view(len(x), 7, 8)
        mixed = functional.scaled_dot_product_attention(
            *map(split, m.all(x).split(8, 2)), is_causal=True
        )
        return m.head(functional.gelu(mixed.transpose(1, 2).flatten(2), approximate="tanh"))

    linears = {name: nn.Linear(8, 8) for name in "qkv"}
    net = Module(
        forward,
        embedding=nn.Embedding(VOCABULARY, 8),
        positions=parameter(1, 9, 8),
        **linears,
        all=nn.Linear(8, 24),
        head=nn.Linear(8, CLASSES),
    )
    net.register_buffer("seen", torch.ones(9, 9).tril())
    return net


def patches():
    def forward(m, x):
        return m.head(m.layer(m.patches(x).flatten(2).transpose(1, 2)).mean(1))

    layer = nn.TransformerEncoderLayer(
        6, 3, 9, 0, "gelu", batch_first=True, norm_first=True, bias=False
    )
    return Module(forward, patches=nn.Conv2d(3, 6, 4, 4), layer=layer, head=nn.Linear(6, CLASSES))


def partly_frozen():
    net = resnet(8, CLASSES, "batch")
    for tensor in (net[0].weight, net[4].first[0].weight, net[5].second[1].bias):
        tensor.requires_grad = False
    return net


CASES = {
    "functional": lambda: (functional_cnn(), images(4, 2, 8, 8)),
    "flat": lambda: (
        nn.Sequential(
            nn.Flatten(), nn.Linear(12, 7), nn.BatchNorm1d(7), nn.SiLU(), nn.Linear(7, CLASSES)
        ),
        images(6, 1, 3, 4),
    ),
    "resnet": lambda: (partly_frozen(), images(5, 3, 9, 9)),
    "lstm": lambda: (Lstm(VOCABULARY, CLASSES, True, 9), sequences(4, 6, True)),
    "hidden state": lambda: (last_hidden_state(), images(4, 5, 3)),
    "transformer": lambda: (
        Transformer(VOCABULARY, 6, CLASSES, True, 12, 7),
        sequences(4, 6, True),
    ),
    "encoder": lambda: (encoder(), sequences(4, 7, False)),
    "written out": lambda: (written_out_attention(), sequences(3, 7, True)),
    "patches": lambda: (patches(), images(3, 3, 8, 12)),
}


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return parity.compile_probe(tmp_path_factory.mktemp("probe"))


def saved(folder, net, x, **options):
    fedtrial.save_model(folder / "net.h5", net, torch.from_numpy(x[:1]))
    return {"name": "file", "path": str(folder / "net.h5"), **options}


def assert_same(folder, probe, net, x, labels):
    model = saved(folder, net, x)
    results = parity.assert_same_sgd(folder, model, net, x, labels)
    assert list(parity.weights(results)) == list(net.state_dict())
    for key, value in parity.weights(results, 0).items():
        np.testing.assert_array_equal(value, net.state_dict()[key].numpy())
    parity.assert_same_per_row(folder, probe, model, net, x, labels)


@pytest.mark.parametrize("name", CASES)
def test_a_module_trains_as_in_pytorch(tmp_path, probe, name):
    torch.manual_seed(0)
    net, data = CASES[name]()
    assert_same(tmp_path, probe, net, *data)


def random_graph(seed):
    """Each step reads any earlier image, and the head reads all that nothing else has read."""
    rng = random.Random(seed)
    shapes, steps, parts = (
        [(rng.choice([1, 3, 17]), rng.randint(5, 12), rng.randint(5, 12))],
        [],
        [],
    )
    while len(steps) < 9:
        source = rng.choice([len(shapes) - 1] * 3 + list(range(len(shapes))))
        channels, height, width = shapes[source]
        kernel = rng.randint(1, min(5, height, width))
        part = rng.choice(
            [
                nn.Conv2d(
                    channels,
                    rng.choice([2, 7, 16, 20, channels]),
                    kernel,
                    rng.choice([1, 1, 2, 3]),
                    rng.randrange(kernel),
                    bias=rng.random() < 0.5,
                )
            ]
            * 5
            + [nn.MaxPool2d(kernel, rng.randint(1, 2), rng.randint(0, kernel // 2))]
            + [nn.AvgPool2d(kernel, rng.randint(1, 2), rng.randint(0, kernel // 2))]
            + [nn.GroupNorm(1, channels), nn.BatchNorm2d(channels), nn.ReLU(), nn.ReLU()]
            + [rng.choice([nn.GELU(), nn.Tanh(), nn.Sigmoid(), nn.SiLU()])] * 2
        )
        shape = tuple(part.eval()(torch.zeros(1, *shapes[source])).shape[1:])
        same = [i for i, other in enumerate(shapes) if other == shape]
        for tensor in part.parameters():
            tensor.data += 0.1 * torch.randn_like(tensor)
            tensor.requires_grad = rng.random() < 0.85
        steps.append((source, rng.choice(same) if same and rng.random() < 0.5 else None))
        parts.append(part)
        shapes.append(shape)
    ends = sorted(set(range(len(shapes))) - {value for step in steps for value in step})

    def forward(m, x):
        values = [x]
        for part, (source, addend) in zip(m.parts, steps, strict=True):
            values.append(
                part(values[source]) if addend is None else part(values[source]) + values[addend]
            )
        return m.head(torch.cat([values[end].mean((2, 3)) for end in ends], 1))

    head = nn.Linear(sum(shapes[end][0] for end in ends), CLASSES)
    return Module(forward, parts=nn.ModuleList(parts), head=head), images(4, *shapes[0])


@pytest.mark.parametrize("seed", range(24))
def test_a_random_graph_trains_as_in_pytorch(tmp_path, probe, seed):
    torch.manual_seed(seed)
    net, data = random_graph(seed)
    assert_same(tmp_path, probe, net, *data)


def test_one_message_lists_every_unsupported_operation(tmp_path):
    def forward(m, x):
        x = m.shared(m.shared(m.body(x).flatten(1)))
        return (x * x if x.sum() > 0 else x).softmax(1)

    body = nn.Sequential(
        nn.Conv2d(2, 2, 3, groups=2), nn.LeakyReLU(), nn.Conv2d(2, 1, 2, dilation=2)
    )
    with pytest.raises(ValueError, match="does not support") as refusal:
        fedtrial.save_model(
            tmp_path / "net.h5",
            Module(forward, body=body, shared=nn.Linear(4, 4)),
            torch.ones(1, 2, 6, 6),
        )
    lines = str(refusal.value).splitlines()[1:]
    assert [line.split()[0] for line in lines[:3]] == ["body.0", "body.1", "body.2"]
    assert "leaky_relu" in lines[1] and "(test_pytorch_modules.py:" in lines[1]
    assert any("cannot depend on the data" in line for line in lines)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda m, x: m.a(m.a(x)), "a.weight is used twice"),
        (lambda m, x: m.a(x - x.mean(0)), "over all pixels or positions"),
        (lambda m, x: m.a(x)[:, :2], "is a slice"),
        (lambda m, x: m.a(x).detach(), "no such layer"),
        (lambda m, x: (m.a(x), x), "one tensor of logits"),
        (lambda m, x: functional.linear(x, m.a.weight.t()), "the module's own, unchanged"),
        (lambda m, x: (y := m.a(x), y.view(-1).relu_(), y + 1)[2], "changed in place"),
    ],
)
def test_nothing_is_silently_misread(tmp_path, forward, cause):
    with pytest.raises(ValueError, match=cause):
        fedtrial.save_model(
            tmp_path / "net.h5", Module(forward, a=nn.Linear(4, 4)), torch.ones(1, 4)
        )


def test_a_file_that_does_not_fit_the_data_is_refused(tmp_path):
    net, (x, labels) = CASES["resnet"]()
    with pytest.raises(
        AssertionError, match=r"net.h5: it was saved for rows of the shape \[3,9,9\]"
    ):
        parity.train(tmp_path, saved(tmp_path, net, x), x[:, :, :8], labels)
    with pytest.raises(AssertionError, match="has 3 outputs, but this data and loss need 5"):
        parity.train(tmp_path, saved(tmp_path, resnet(8, 3), x), x, labels)


def test_a_replay_needs_no_model_file(tmp_path):
    net, (x, labels) = CASES["resnet"]()
    results = parity.train(tmp_path, saved(tmp_path, net, x, redraw="head"), x, labels, rounds=2)
    start, state = parity.weights(results, 0), net.state_dict()
    assert [key for key in state if not np.array_equal(start[key], state[key])] == [
        "8.weight",
        "8.bias",
    ]
    (tmp_path / "net.h5").unlink()
    program(
        "replay",
        results.folder / "runs" / results.runs.run.iloc[0],
        "--from",
        0,
        "--out",
        tmp_path / "again",
    )
    assert fedtrial.load(tmp_path / "again").runs.model_digest[0] == results.runs.model_digest[0]
