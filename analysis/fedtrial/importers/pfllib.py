"""A data set that PFLlib has already split into clients."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from fedtrial.arrays import MAX_CLASSES, as_features, as_labels
from fedtrial.dataset import Dataset
from fedtrial.errors import InputError, reading
from fedtrial.importers.by_client import Share, join_shares
from fedtrial.importers.pickled import load_pickled_entry
from fedtrial.progress import shown
from fedtrial.tokens import RESERVED


def import_pfllib(folder: Path) -> Dataset:
    # Its generator for FEMNIST writes train0.npz, and the others train/0.npz.
    between = "" if (folder / "train0.npz").exists() else "/"
    path, classes = folder / "config.json", 0
    # Only the generator for Shakespeare writes no configuration.
    is_bare = not path.exists() and (folder / f"train{between}0.npz").exists()
    if is_bare:
        files = folder.glob(f"train{between}*.npz")
        clients = 1 + max(int(n) for file in files for n in re.findall(r"\d+$", file.stem))
    else:
        with reading(path, "PFLlib's configuration"):
            config = json.loads(path.read_bytes())
            clients, classes = int(config["num_clients"]), int(config.get("num_classes", 1))
            if not 0 < classes <= MAX_CLASSES:
                raise InputError(f"num_classes must be from 1 to {MAX_CLASSES:,}")
    train, test = (
        [
            read
            for client in shown(range(clients), f"Reading {name}", "clients")
            if (read := _read(folder / f"{name}{between}{client}.npz", str(client), is_bare))
        ]
        for name in ("train", "test")
    )
    if not train:
        raise InputError(f"{folder}: no client has training rows")
    # Some generators record the most classes that one client has, and not those of all.
    needed = 1 + max(int(share.labels.max()) for share, _ in (*train, *test))
    names = [str(label) for label in range(max(classes, needed))]
    dataset = join_shares([share for share, _ in train], [share for share, _ in test], names)
    notes = [f"config.json says {classes} classes, but the labels need {needed}"] * (
        1 < classes < needed
    )
    return replace(dataset, has_tokens=train[0][1], notes=[*dataset.notes, *notes])


def _read(path: Path, client: str, is_bare: bool) -> tuple[Share, bool] | None:
    """The client's rows, and whether they are tokens."""
    with reading(path, "a PFLlib archive"):
        data = load_pickled_entry(path, "data")
        x, y = data["x"], data["y"]
        if len(x) == len(y) == 0:
            return None
        # AG News and Sogou News pair each padded text with its length.
        has_tokens = x.dtype == object and x.shape[1:] == (2,)
        features = as_features(np.stack(list(x[:, 0])) if has_tokens else x, "x")
        if is_bare and features.ndim == 2 and features.dtype.kind == "i":
            # Shakespeare's letters count from 0, and an unknown one is -1.
            has_tokens, features, y = True, features + len(RESERVED), y + len(RESERVED)
        if features.dtype.kind == "b":
            features = features.astype(np.float32)
        return Share(str(path), client, features, as_labels(y, len(features), "y")), has_tokens
