"""Small data files whose bytes depend on no library's random numbers."""

import hashlib
import json
import struct

import h5py
import numpy as np


def noise(name, *shape):
    return np.frombuffer(hashlib.shake_128(name.encode()).digest(np.prod(shape)), "u1").reshape(
        shape
    )


def pictures(name, count, shape, classes):
    """Each class's pattern plus noise, with a third of the pixels black."""
    labels = np.arange(count, dtype="u1") % classes
    pixels = noise("patterns", classes, *shape)[labels] // 2 + noise(name, count, *shape) // 2
    return pixels * (noise(f"{name} black", count, *shape) > 85), labels


def write_file(path, shape, train_rows, test_rows):
    with h5py.File(path, "w") as file:
        for split, count in (("train", train_rows), ("test", test_rows)):
            file[f"{split}/features"], file[f"{split}/labels"] = pictures(split, count, shape, 3)
            file[f"{split}/client"] = noise(f"{split} clients", count) % 7 % 5
        file["test/groups/kind"] = noise("groups", test_rows) % 3


def write_tokens(path, each_position):
    with h5py.File(path, "w") as file:
        for split, count in (("train", 29), ("test", 13)):
            tokens = 1 + noise(f"{split} tokens", count, 19) % 22
            tokens *= np.arange(19) < 2 + noise(f"{split} lengths", count, 1) % 20
            labels = np.where(tokens > 0, tokens.astype(int) % 7, -1)
            file[f"{split}/tokens"] = tokens
            file[f"{split}/labels"] = labels if each_position else labels[:, 0]


def write_model(path):
    """A model file with the layers that no study can list."""
    layers = [
        {"name": "scale", "inputs": [0], "factor": 2, "shift": -1},
        {"name": "linear", "inputs": [1], "units": 2, "bias": False, "weight": "mix"},
        {"name": "concat", "inputs": [2, 0]},
        {"name": "dense", "inputs": [3], "units": 3, "bias": False, "weight": "head"},
    ]
    with h5py.File(path, "w") as file:
        graph = json.dumps({"input": [3, 17, 18], "layers": layers}).encode()
        file["graph"] = np.array([graph])
        for name, shape in (("mix", (2, 3)), ("head", (3, 5 * 17 * 18))):
            file[f"model/{name}"] = (noise(name, *shape) / 2**13 - 2**-6).astype("f4")


def write_idx(folder):
    for split, count in (("train", 50), ("t10k", 23)):
        pixels, labels = pictures(split, count, (28, 28), 10)
        images = struct.pack(">4i", 0x803, *pixels.shape) + pixels.tobytes()
        (folder / f"{split}-images-idx3-ubyte").write_bytes(images)
        answers = struct.pack(">2i", 0x801, count) + labels.tobytes()
        (folder / f"{split}-labels-idx1-ubyte").write_bytes(answers)


def write_cifar(folder):
    label_bytes = {f"data_batch_{i}": 1 for i in range(1, 6)} | {"test_batch": 1}
    for name, width in (label_bytes | {"train": 2, "test": 2}).items():
        pixels, labels = pictures(name, 41 if name == "train" else 11, (3 * 32 * 32,), 10)
        (folder / f"{name}.bin").write_bytes(np.column_stack([labels] * width + [pixels]).tobytes())


def write_data(folder):
    write_file(folder / "small.h5", (2, 6, 7), 131, 67)
    write_file(folder / "large.h5", (3, 17, 18), 43, 19)
    write_tokens(folder / "sentences.h5", each_position=False)
    write_tokens(folder / "letters.h5", each_position=True)
    write_model(folder / "net.h5")
    write_idx(folder)
    write_cifar(folder)
