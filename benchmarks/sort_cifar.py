"""Copies CIFAR-10 and CIFAR-100 with their rows in an order that depends on the images alone.

A run's bits depend on the order of the rows, and copies of CIFAR differ in it. After this
script, every copy gives the same runs.
"""

import argparse
import hashlib
import shutil
from pathlib import Path

PIXELS = 3 * 32 * 32

# Each entry is one split: its folder, its files, and the bytes of labels that precede an image.
SPLITS = [
    ("cifar10/cifar-10-batches-bin", [f"data_batch_{n}.bin" for n in range(1, 6)], 1),
    ("cifar10/cifar-10-batches-bin", ["test_batch.bin"], 1),
    ("cifar100/cifar-100-binary", ["train.bin"], 2),
    ("cifar100/cifar-100-binary", ["test.bin"], 2),
]


def sort_split(source: Path, target: Path, names: list[str], size: int) -> None:
    content = b"".join((source / name).read_bytes() for name in names)
    rows = [content[start : start + size] for start in range(0, len(content), size)]
    # Sorting by a hash, and not by the bytes, leaves the classes mixed.
    rows.sort(key=lambda row: hashlib.sha256(row).digest())
    target.mkdir(parents=True, exist_ok=True)
    for place, name in enumerate(names):
        first, last = (len(rows) * end // len(names) for end in (place, place + 1))
        (target / name).write_bytes(b"".join(rows[first:last]))
    for class_names in source.glob("*.txt"):
        shutil.copy(class_names, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the data folder that holds both sets")
    parser.add_argument("target", type=Path, help="another folder, for the sorted copies")
    options = parser.parse_args()
    if options.source.resolve() == options.target.resolve():
        parser.error("the target must be another folder than the source")
    try:
        for folder, names, label_bytes in SPLITS:
            size = label_bytes + PIXELS
            sort_split(options.source / folder, options.target / folder, names, size)
    except OSError as error:
        parser.error(f"{error.filename}: {error.strerror}")


if __name__ == "__main__":
    main()
