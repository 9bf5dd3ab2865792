"""Images in a folder for each class, or in Hugging Face's Parquet files."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from fedtrial.dataset import Array, Dataset
from fedtrial.errors import InputError, listing, quote, reading
from fedtrial.importers.arrays import Rows, Task, dataset_of
from fedtrial.importers.pixels import Size, decode, stack
from fedtrial.progress import shown

SPLIT_WORDS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_WORDS |= dict.fromkeys(["val", "valid", "validation"], "validation")
IMAGES_PER_BATCH = 256


@dataclass(frozen=True)
class ImageOptions:
    size: Size | None = None
    grey: bool = False
    label: str | None = None
    client: str | None = None


def import_images(source: Path, options: ImageOptions, task: Task) -> Dataset:
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    files = [source] if source.is_file() else _visible(source, "*.parquet")
    if files:
        return _from_parquet(source, files, options, task)
    if options.label or options.client:
        raise InputError(f"{source}: --label and --client name columns, and it has no Parquet file")
    return _from_folders(source, options, task)


def _visible(folder: Path, pattern: str) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob(pattern)
        if path.is_file()
        and not any(x.startswith((".", "__")) for x in path.relative_to(folder).parts)
    )


def _choose_splits(
    source: Path, found: dict[str, list[Path]]
) -> tuple[list[list[Path]], list[str]]:
    """The training files and any test files. Validation files stand in for missing test files."""
    if not found.get("train"):
        raise InputError(
            f"{source}: no training images; give a folder with a folder for each class"
        )
    tested = next((name for name in ("test", "validation") if found.get(name)), None)
    notes = []
    if found.get("validation"):
        fate = "are the test rows" if tested == "validation" else "are left out"
        notes.append(f"the validation images {fate}")
    return [found[name] for name in ("train", tested) if name], notes


def _from_folders(source: Path, options: ImageOptions, task: Task) -> Dataset:
    folders = [
        x for x in sorted(source.iterdir()) if x.is_dir() and not x.name.startswith((".", "__"))
    ]
    roots = {SPLIT_WORDS[x.name.lower()]: x for x in folders if x.name.lower() in SPLIT_WORDS}
    roots = roots if "train" in roots else {"train": source}
    suffixes = {x for x, kind in Image.registered_extensions().items() if kind in Image.OPEN} - {
        ".h5",
        ".hdf",
    }
    class_of: dict[Path, str] = {}
    found: dict[str, list[Path]] = {name: [] for name in roots}
    skipped = []
    for name, root in roots.items():
        classes = [
            x for x in sorted(root.iterdir()) if x.is_dir() and not x.name.startswith((".", "__"))
        ]
        skipped += [x.name for x in root.iterdir() if x.suffix.lower() in suffixes]
        for folder in classes:
            for path in _visible(folder, "*"):
                if path.suffix.lower() in suffixes:
                    found[name].append(path)
                    class_of[path] = folder.name
                else:
                    skipped.append(path.name)
    splits, notes = _choose_splits(source, found)
    if skipped:
        notes.append(
            f"{len(skipped):,} files are not images in a class's folder: {listing(sorted(skipped))}"
        )
    paths = [path for split in splits for path in split]
    images = ((path, decode(path, None, options.size, options.grey)) for path in paths)
    pixels = stack(shown(images, "Decoding", "images", len(paths)), len(paths))
    labels = np.array([class_of[path] for path in paths])
    # Folders 0 to 10 sort as numbers.
    labels = (
        labels.astype(np.int64)
        if all(re.fullmatch(r"0|[1-9]\d{0,8}", x) for x in set(labels))
        else labels
    )
    return _dataset(source, len(splits[0]), Rows("", pixels, labels), task, notes)


def _dataset(
    source: Path, trained: int, rows: Rows, task: Task, notes: list[str], names: Sequence[str] = ()
) -> Dataset:
    train, test = (
        Rows(
            f"{source}, {name}",
            rows.features[part],
            rows.labels[part],
            None if rows.clients is None else rows.clients[part],
        )
        for name, part in (("train", slice(trained)), ("test", slice(trained, None)))
    )
    return dataset_of(train, test if len(test.labels) else None, task, notes, names)


def _from_parquet(source: Path, files: list[Path], options: ImageOptions, task: Task) -> Dataset:
    found: dict[str, list[Path]] = {}
    for path in files:
        words = (
            [] if path == source else re.split(r"[/_. -]", str(path.relative_to(source)).lower())
        )
        split = next((SPLIT_WORDS[word] for word in words[::-1] if word in SPLIT_WORDS), "train")
        found.setdefault(split, []).append(path)
    splits, notes = _choose_splits(source, found)
    if len(places := sorted({str(path.parent) for path in splits[0]})) > 1:
        raise InputError(f"{source}: holds several data sets; give one of {', '.join(places)}")
    with reading(files[0], "a Parquet file"):
        schema = pq.read_schema(splits[0][0])
        image, label = _columns(schema, options.label)
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        names = described.get("info", {}).get("features", {}).get(label, {}).get("names", [])
    paths = [path for split in splits for path in split]
    labels = [_read_column(path, label) for path in paths]
    for path, own in zip(paths, labels, strict=True):
        if names and own.min() < 0:
            raise InputError(f"{path}: row {own.argmin()} has no label; move this file away")
    owners = [_read_column(path, options.client) for path in paths if options.client]
    count = sum(map(len, labels))
    images = (each for path in paths for each in _images_in(path, image, options))
    pixels = stack(shown(images, "Decoding", "images", count), count)
    rows = Rows("", pixels, np.concatenate(labels), np.concatenate(owners) if owners else None)
    return _dataset(source, sum(map(len, labels[: len(splits[0])])), rows, task, notes, names)


def _columns(schema: pa.Schema, label: str | None) -> tuple[str, str]:
    images = [
        field.name
        for field in schema
        if pa.types.is_binary(field.type)
        or (pa.types.is_struct(field.type) and field.type.get_field_index("bytes") >= 0)
    ]
    if len(images) != 1:
        raise InputError(
            f"needs one column of images, but has {len(images)}; for a table, use `import table`"
        )
    others = [name for name in schema.names if name not in images]
    likely = (
        [label]
        if label
        else others
        if len(others) == 1
        else [x for x in others if x in ("label", "labels")]
    )
    if not likely:
        raise InputError(f"give --label one of {listing(others, 30)}")
    return images[0], likely[0]


def _read_column(path: Path, name: str) -> Array:
    with reading(path, "a Parquet file"), pq.ParquetFile(path) as file:
        if name not in file.schema_arrow.names:
            raise InputError(
                f"no column {quote(name)} among {listing(file.schema_arrow.names, 30)}"
            )
        values = file.read([name])[name].to_pylist()
        for row, value in enumerate(values):
            if not isinstance(value, str | int | float):
                raise InputError(f"row {row} of {quote(name)} is not one number or name")
        return np.array(values)


def _images_in(path: Path, column: str, options: ImageOptions) -> Iterator[tuple[Path, Array]]:
    for row, cell in enumerate(_cells(path, column)):
        name = Path(f"{path}, row {row}")
        content = cell.get("bytes") if isinstance(cell, dict) else cell
        if not isinstance(content, bytes):
            raise InputError(f"{name}: the image is not stored in the file")
        yield name, decode(name, content, options.size, options.grey)


def _cells(path: Path, column: str) -> Iterator[object]:
    with reading(path, "a Parquet file"), pq.ParquetFile(path) as file:
        for batch in file.iter_batches(IMAGES_PER_BATCH, columns=[column]):
            yield from batch[column].to_pylist()
