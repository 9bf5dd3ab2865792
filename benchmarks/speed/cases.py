"""The workloads: FedAvg on equal clients, which all train one epoch a round."""

from dataclasses import dataclass
from typing import Any

CLASSES = 10
TOKENS, LENGTH = 90, 80  # of text, as in the Shakespeare benchmark
TRAIN_ROWS_PER_TEST_ROW = 6  # as in the whole of Fashion-MNIST

Layer = dict[str, Any]
POOL: Layer = {"name": "pool"}
NORM: Layer = {"name": "groupnorm", "groups": 2}
DROPOUT: Layer = {"name": "dropout", "rate": 0.2}


def dense(units: int) -> Layer:
    return {"name": "dense", "units": units}


def conv(channels: int, kernel: int = 5, padding: int = 0) -> Layer:
    return {"name": "conv", "channels": channels, "kernel": kernel, "padding": padding}


BUILT_IN: dict[str, list[Layer]] = {
    "logistic": [],
    "mlp": [dense(200), dense(200)],
    "lenet": [conv(6), POOL, conv(16), POOL, dense(120), dense(84)],
    "cnn": [conv(32), POOL, conv(64), POOL, dense(512)],
    "cnn-gn": [
        *(conv(32, 3, 1), NORM),
        *(conv(64, 3, 1), NORM, POOL),
        *(conv(128, 3, 1), NORM, POOL),
        *(dense(256), DROPOUT),
    ],
}
ODD: dict[str, list[Layer]] = {
    "dense 131, 77": [dense(131), dense(77)],
    "conv 7, 19, dense 101": [conv(7), POOL, conv(19, 3), POOL, dense(101)],
}
RESNETS = {"resnet20": (16, 3, 3), "resnet18": (64, 4, 2)}  # first width, stages, blocks in each
TEXT_MODELS = ("lstm", "transformer")


@dataclass(frozen=True)
class Case:
    model: str
    batch: int
    rows: int
    rounds: int
    lr: float = 0.05
    clients: int = 10  # fewer where a short run needs more steps in a row to learn
    colour: bool = False

    @property
    def layers(self) -> list[Layer]:
        return (BUILT_IN | ODD)[self.model]

    @property
    def is_deep(self) -> bool:
        """Such a model is no list of layers."""
        return self.model in RESNETS or self.model in TEXT_MODELS

    @property
    def data(self) -> str:
        return "text" if self.model in TEXT_MODELS else "colour" if self.colour else "grey"

    @property
    def test_rows(self) -> int:
        return self.rows // TRAIN_ROWS_PER_TEST_ROW

    @property
    def samples(self) -> int:
        return self.rows * self.rounds

    @property
    def poisson_samples(self) -> int:
        """On average. An epoch of Poisson batches has no short one."""
        rows = self.rows // self.clients
        return self.rounds * self.clients * -(-rows // self.batch) * min(self.batch, rows)


@dataclass(frozen=True)
class Timing:
    seconds: float  # of training and averaging
    samples: int
    accuracy: float  # on the test rows, afterwards
    variant: str = ""


# fedtrial's first round also pays for touching its memory, which the peers do in their trials.
HEADLINE = [
    Case("logistic", 10, 60000, 2),
    Case("mlp", 10, 30000, 3),
    Case("lenet", 64, 12800, 1, lr=0.1, clients=4),
    Case("cnn", 10, 3000, 1, clients=3),
    Case("cnn-gn", 64, 1024, 3, lr=0.01, clients=2, colour=True),
    Case("resnet20", 32, 512, 1, lr=0.01, clients=2, colour=True),
    Case("resnet18", 50, 1000, 3, lr=0.01, clients=2, colour=True),
    Case("lstm", 4, 240, 3, lr=1, clients=2),
    Case("transformer", 16, 480, 3, clients=2),
]

SHAPES = [
    Case("logistic", 1, 30000, 2, lr=0.005),
    Case("logistic", 7, 60000, 3),
    Case("logistic", 50, 60000, 8),
    Case("logistic", 256, 60000, 8),
    Case("mlp", 1, 6000, 1, lr=0.01),
    Case("mlp", 7, 30000, 1),
    Case("mlp", 50, 30000, 2),
    Case("mlp", 256, 30000, 3, lr=0.1),
    Case("lenet", 1, 2400, 1, lr=0.02, clients=2),
    Case("lenet", 7, 6000, 1, clients=2),
    Case("lenet", 50, 18000, 1, lr=0.1, clients=2),
    Case("lenet", 256, 30000, 1, lr=0.2, clients=2),
    Case("cnn", 1, 900, 1, lr=0.01, clients=2),
    Case("cnn", 7, 3600, 1, clients=2),
    Case("cnn", 50, 6000, 1, clients=2),
    Case("cnn", 256, 7680, 1, lr=0.1, clients=2),
    Case("dense 131, 77", 10, 30000, 2),
    Case("conv 7, 19, dense 101", 10, 6000, 1, clients=2),
    Case("mlp", 10, 12000, 1, lr=0.02, colour=True),
    Case("lenet", 64, 12000, 1, lr=0.1, colour=True, clients=2),
    Case("cnn", 10, 3000, 1, colour=True, clients=2),
    Case("cnn-gn", 64, 1280, 1, lr=0.01),
]

ONE_RUN = Case("lenet", 64, 60000, 4, clients=20)
MANY_RUNS = Case("lenet", 64, 60000, 1, clients=20)

PRIVATE = Case("mlp", 256, 30720, 3, lr=0.5)
OPACUS_TRIAL = Case("mlp", 256, 2048, 1, lr=0.5, clients=2)
CLIP, NOISE_MULTIPLIER = 1.0, 1.0
