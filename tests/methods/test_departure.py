"""A method drops what its state holds of a client that leaves, as its float64 reference does."""

import numpy as np
import pytest
from arms import own_data
from numpy.testing import assert_allclose
from program import run
from reference import REFERENCES, Network

LEAVER, BEFORE, AFTER = 1, 3, 3
TRAIN = {"rounds": BEFORE, "cohort": "all", "epochs": 3, "batch": "all", "lr": 0.05}
TRAIN |= {"lr_decay": 1, "momentum": 0, "weight_decay": 0, "weighting": "samples"}


def drop_control(reference):
    reference.mass[LEAVER] = 0


def restart_moments(reference):
    reference.m, reference.v = 0, reference.tau**2


@pytest.mark.parametrize(
    ("method", "forget"), [("scaffold", drop_control), ("fedadam", restart_moments)]
)
def test_training_goes_on_without_the_leaver(tmp_path, method, forget):
    rng = np.random.default_rng(0)
    clients = [
        (rng.normal(i, size=(size, 5)).astype(np.float32).astype(float), rng.integers(0, 3, size))
        for i, size in enumerate([9, 14, 6, 11])
    ]
    study = own_data(tmp_path, clients, clients) | {
        "seeds": 1,
        "model": {"layers": [{"dense": 7}]},
        "train": TRAIN,
        "method": method,
        "forget": {"client": LEAVER, "audited": False},
        "unlearn": {"continue": AFTER},
    }
    results = run(tmp_path / "out", study)
    initial = results.model(when="initial").astype(float)
    reference = REFERENCES[method](Network(5, 7, 3), clients, initial, TRAIN)
    reference.mass = reference.mass.copy()
    for _ in range(BEFORE):
        reference.play([0, 1, 2, 3])
    forget(reference)
    for _ in range(AFTER):
        reference.play([0, 2, 3])
    assert_allclose(results.model(), reference.w, rtol=1e-4, atol=1e-5)
