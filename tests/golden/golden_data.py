"""Small data files whose bytes depend on no library's random numbers."""

import hashlib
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
    write_idx(folder)
    write_cifar(folder)
