"""Methods in Python. Use them with `--plugin examples/methods.py`, or copy one into a notebook."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import fedtrial


@dataclass
class Momentum(fedtrial.Method):
    """FedAvgM: FedAvg with momentum on the server."""

    beta: float = 0.9
    server_state = ("velocity",)

    def combine(self, server: Any) -> None:
        velocity = server.state["velocity"]
        velocity[:] = self.beta * velocity + server.update
        server.model += velocity


@dataclass
class Proximal(fedtrial.Method):
    """FedProx: each step is also pulled towards the global model."""

    mu: float = 0.01

    def train(self, client: Any) -> None:
        client.train(pull=self.mu)


class ControlVariates(fedtrial.Method):
    """SCAFFOLD: control variates cancel each client's drift."""

    server_state = ("c",)
    client_state = ("c",)
    messages = {"change": "population_mean"}

    def train(self, client: Any) -> None:
        correction = client.server_state["c"] - client.state["c"]
        steps = client.train(correction=correction)
        new = (client.global_model - client.model) / (steps * client.lr) - correction
        client.send("change", new - client.state["c"])
        client.state["c"] = new

    def combine(self, server: Any) -> None:
        server.model += server.update
        server.state["c"] += server.received("change")


@dataclass
class AnchoredFeatures(fedtrial.Method):
    """Adds mu / 2 times the squared distance of a row's features from the global model's."""

    mu: float = 0.1
    needs_body = True
    facts = ("reads_records",)

    def train(self, client: Any) -> None:
        rows = np.sort(client.rows)
        _, anchors = client.forward(client.global_model, rows)

        def term(batch: Any) -> None:
            gap = batch.features - anchors[np.searchsorted(rows, batch.rows)]
            batch.losses += self.mu / 2 * (gap**2).sum(axis=1)
            batch.feature_gradients += batch.scale * self.mu * gap

        client.train(loss=term)


class Midhinge(fedtrial.Aggregation):
    """The mean of each coordinate's two quartiles."""

    def combine(self, messages: Any, weights: Any) -> Any:
        return np.quantile(messages, [0.25, 0.75], axis=0).mean(axis=0)


@dataclass
class Ascent(fedtrial.Unlearning):
    """One round of gradient ascent on the rows that leave, then rounds without them."""

    recovery: int = 2
    facts = ("reads_leavers",)

    def rounds(self, round: int) -> int:
        return 1 + self.recovery

    def prepare(self, departure: Any) -> None:
        departure.side = "forgotten" if departure.step == 1 else "retained"

    def train(self, client: Any, departure: Any) -> None:
        if departure.step == 1:
            client.train(lr=-client.lr / 10)
        else:
            client.train_as_usual()
