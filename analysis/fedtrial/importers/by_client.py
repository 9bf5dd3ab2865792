"""Joins data that is stored client by client."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import vstack

from fedtrial.dataset import Array, Block, Dataset, Features, Split
from fedtrial.errors import InputError, quote


@dataclass(frozen=True)
class Share:
    """One client's rows in one file."""

    source: str
    client: str
    features: Block
    labels: Array


def join_shares(
    train: Sequence[Share], test: Sequence[Share], class_names: Sequence[str]
) -> Dataset:
    """Clients are numbered in their order in `train`, which has some, and then in `test`."""
    first = train[0]
    for share in (*train, *test):
        if _kind(share) != _kind(first):
            raise InputError(
                f"{share.source}: client {quote(share.client)} has {_kind(share)}, but "
                f"{quote(first.client)} in {first.source} has {_kind(first)}"
            )
    names = list(dict.fromkeys(share.client for share in (*train, *test)))
    ids = {name: index for index, name in enumerate(names)}
    return Dataset(
        _join(train, ids),
        _join(test, ids) if test else None,
        class_names=class_names,
        client_names=names,
    )


def _kind(share: Share) -> str:
    if isinstance(share.features, np.ndarray):
        return f"{share.features.dtype} rows of shape {share.features.shape[1:]}"
    return "text"


def _join(shares: Sequence[Share], ids: dict[str, int]) -> Split:
    blocks = [share.features for share in shares]
    dense = [block for block in blocks if isinstance(block, np.ndarray)]
    sparse = [block for block in blocks if not isinstance(block, np.ndarray)]
    features = np.concatenate(dense) if dense else vstack(sparse, format="csr")
    owners = [ids[share.client] for share in shares]
    return Split(
        Features.whole(features),
        np.concatenate([share.labels for share in shares]),
        np.repeat(owners, [len(share.labels) for share in shares]),
    )
