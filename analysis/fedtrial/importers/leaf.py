"""The JSON files of LEAF (Caldas et al.), and FedProx's in the same form: one client a user."""

import json
import string
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fedtrial.arrays import as_features, as_labels
from fedtrial.dataset import Array, Dataset
from fedtrial.errors import InputError, quote, reading
from fedtrial.importers.by_client import Share, join_shares
from fedtrial.importers.pixels import decode
from fedtrial.progress import shown
from fedtrial.text import hash_texts
from fedtrial.tokens import PADDING, Vocabulary

FEMNIST_CLASSES = list(string.digits + string.ascii_uppercase + string.ascii_lowercase)
SENT140_CLASSES = ["negative", "positive"]
SIDE, CELEBA_SIDE = 28, 84  # the second is what LEAF's own model resizes to
TEXT_FIELD = 4
REDDIT_PADDING = "<PAD>"
WHITE = "the background is white, which slows SGD: give `data` the option `scale: standard`"


@dataclass(frozen=True)
class User:
    path: Path
    name: str
    x: list[Any]
    y: list[Any]

    @property
    def who(self) -> str:
        return f"user {quote(self.name)}"

    @property
    def layout(self) -> str:
        x, y = self.x[0], self.y[0]
        if isinstance(y, dict):
            return "reddit"
        if isinstance(x, str):
            return "shakespeare" if isinstance(y, str) else "celeba"
        if isinstance(x, list) and len(x) > TEXT_FIELD and isinstance(x[TEXT_FIELD], str):
            return "sent140"
        # LEAF writes labels as integers, and FedProx as floats.
        is_picture = isinstance(x, list) and len(x) == SIDE * SIDE
        return "femnist" if is_picture and isinstance(y, int) else "numbers"


def import_leaf(folder: Path, text_width: int) -> Dataset:
    folder, train_files, test_files = _find_files(folder)
    first = next(_users(train_files), None)
    if first is None:
        raise InputError(f"{folder}: no samples in train/*.json; give the folder that holds train/")
    vocabulary = None
    if first.layout in ("shakespeare", "reddit"):
        vocabulary = Vocabulary(text for user in _users(train_files) for text in _texts(user))

    def share(user: User) -> Share:
        with reading(user.path, "a LEAF file"):
            if user.layout != first.layout:
                raise InputError(f"{user.who} has another layout than {first.who} in {first.path}")
            if vocabulary:
                return Share(str(user.path), user.name, *_tokens(user, vocabulary))
            labels = as_labels(user.y, len(user.x), f"y of {user.who}")
            if user.layout == "sent140":
                texts = hash_texts((sample[TEXT_FIELD] for sample in user.x), text_width)
                return Share(str(user.path), user.name, texts, labels)
            features = _faces(user, folder) if user.layout == "celeba" else _numbers(user)
            return Share(str(user.path), user.name, features, labels)

    train, test = ([*map(share, _users(files))] for files in (train_files, test_files))
    if vocabulary:
        dataset = join_shares(train, test, vocabulary.names)
        dataset = replace(dataset, has_tokens=True, vocabulary=vocabulary.names)
    else:
        names = {"femnist": FEMNIST_CLASSES, "sent140": SENT140_CLASSES}.get(first.layout, [])
        dataset = join_shares(train, test, names)
    notes = [WHITE] if first.layout == "femnist" else []
    notes += ["val/ is left out"] if (folder / "val").is_dir() else []
    notes += [] if test else ["there are no test rows: give `partition` the option `test: local`"]
    return replace(dataset, notes=[*dataset.notes, *notes])


def _find_files(given: Path) -> tuple[Path, list[Path], list[Path]]:
    """LEAF splits all_data/ into train/ and test/ only if it is asked to."""
    for name in ("train", "rem_user_data", "sampled_data", "all_data"):
        for folder in (given, given / "data"):
            if files := sorted(folder.glob(f"{name}/*.json")):
                return folder, files, sorted(folder.glob("test/*.json")) if name == "train" else []
    return given, [], []


def _users(files: list[Path]) -> Iterator[User]:
    for path in shown(files, "Reading", "files"):
        with reading(path, "a LEAF file"):
            content = json.loads(path.read_bytes())
            for name, count in zip(content["users"], content["num_samples"], strict=True):
                user = User(path, str(name), *(content["user_data"][name][key] for key in "xy"))
                # Reddit's count is not that of its comments.
                if len(user.x) != count and not (user.y and isinstance(user.y[0], dict)):
                    raise InputError(
                        f"{user.who} has {len(user.x)} samples, but num_samples says {count}"
                    )
                if len(user.y) != len(user.x):
                    raise InputError(
                        f"y of {user.who} has {len(user.y)} labels for {len(user.x)} samples"
                    )
                if user.x:
                    yield user


def _numbers(user: User) -> Array:
    values = as_features(user.x, f"x of {user.who}")
    if values.shape[1:] != (SIDE * SIDE,):
        return values.astype(np.float32)
    shades = values.reshape(-1, 1, SIDE, SIDE)
    if ((shades >= 0) & (shades <= 1)).all():
        return np.asarray(np.rint(shades * 255), np.uint8)  # they were bytes, divided by 255
    if user.layout == "femnist":
        raise InputError(f"{user.who} has pixels outside [0, 1]")
    return shades.astype(np.float32)  # FedProx's MNIST is standardised


def _faces(user: User, folder: Path) -> Array:
    images = folder / "raw" / "img_align_celeba"
    if not images.is_dir():
        raise InputError(f"x names image files, as in LEAF's CelebA, but {images} is missing")
    size = (CELEBA_SIDE, CELEBA_SIDE)
    faces = (decode(images / Path(name).name, None, size) for name in user.x)
    return np.stack([np.broadcast_to(face, (3, *size)) for face in faces])


def _texts(user: User) -> Iterator[list[str] | str]:
    with reading(user.path, "a LEAF file"):
        if user.layout == "shakespeare":
            yield "".join(user.x) + "".join(user.y)
        elif user.layout == "reddit":
            for comments in (user.x, [answer["target_tokens"] for answer in user.y]):
                yield [w for rows in comments for row in rows for w in row if w != REDDIT_PADDING]


def _tokens(user: User, vocabulary: Vocabulary) -> tuple[Array, Array]:
    if user.layout == "shakespeare":
        tokens = vocabulary.padded(user.x, max(map(len, user.x)))
        # A byte a token holds the complete data, which has four million rows.
        compact = tokens.astype(np.min_scalar_type(len(vocabulary.names)))
        return compact, np.array(vocabulary.numbers(user.y))
    rows = [row for comment in user.x for row in comment]
    targets = [row for answer in user.y for row in answer["target_tokens"]]
    tokens, labels = (
        np.where(np.array(each) == REDDIT_PADDING, blank, vocabulary.padded(each, len(rows[0])))
        for each, blank in ((rows, PADDING), (targets, -1))
    )
    has_label = (labels >= 0).any(axis=1)
    return tokens[has_label], labels[has_label]
