"""Generated hospitals with real ones' flaws: unequal sizes, and nearly all ill in the small."""

import numpy as np

import fedtrial

NAMES = ["Aarau", "Basel", "Chur", "Davos"]
SIZES = {"train": [200, 170, 30, 85], "test": [104, 89, 16, 45]}
ILL = [0.45, 0.35, 1.0, 0.8]


def study(folder, **more):
    rng, splits = np.random.default_rng(0), {}
    for split, sizes in SIZES.items():
        clients = np.repeat(np.arange(4), sizes)
        y = (rng.random(len(clients)) < np.take(ILL, clients)).astype(int)
        # Each hospital has centred its own features, so they no longer show how ill it is.
        x = rng.normal(size=(len(y), 12))
        x[:, :4] += 0.7 * (y - np.take(ILL, clients))[:, None]
        splits[split] = x, y, np.take(NAMES, clients)
    x, y, clients = splits["train"]
    test = dict(zip(("test_features", "test_labels", "test_clients"), splits["test"], strict=True))
    fedtrial.save_dataset(folder / "hospitals.h5", x, y, clients=clients, **test)
    return {
        "seeds": 8,
        "data": {"name": "file", "path": str(folder / "hospitals.h5")},
        "partition": "natural",
        "model": "logistic",
        "loss": "logistic",
        "train": {"rounds": 8, "batch": 8},
        "evaluate": {"every": 0},
    } | more
