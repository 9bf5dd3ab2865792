"""Turns texts into sequences of tokens, for `lstm` and `transformer`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from fedtrial.dataset import Array

PADDING, UNKNOWN = 0, 1
RESERVED = ["<padding>", "<unknown>"]
DEFAULT_LENGTH, DEFAULT_SIZE = 80, 10_000


class Vocabulary:
    """The commonest tokens of the training texts, in sorted order, after the reserved ones."""

    def __init__(self, training: Iterable[Iterable[str]], size: int = DEFAULT_SIZE) -> None:
        counts = Counter(chain.from_iterable(training))
        commonest = sorted(counts, key=lambda token: (-counts[token], token))
        kept = sorted(commonest[: size - len(RESERVED)])
        self.names = [*RESERVED, *kept]
        self._numbers = {token: number for number, token in enumerate(kept, len(RESERVED))}

    def numbers(self, tokens: Iterable[str]) -> list[int]:
        return [self._numbers.get(token, UNKNOWN) for token in tokens]

    def padded(self, texts: Sequence[Sequence[str]], length: int) -> Array:
        """A row for each text, which is cut at `length` or padded at its end."""
        rows = np.full((len(texts), length), PADDING, np.int32)
        for row, text in zip(rows, texts, strict=True):
            row[: len(text)] = self.numbers(text[:length])
        return rows


def next_token_windows(
    vocabulary: Vocabulary, texts: Sequence[Sequence[str]], length: int
) -> tuple[Array, Array, Array]:
    """Cuts texts into rows. Returns their tokens, each position's next token, and their texts."""
    starts = [(i, at) for i, text in enumerate(texts) for at in range(0, len(text) - 1, length)]
    windows = vocabulary.padded([texts[i][at : at + length + 1] for i, at in starts], length + 1)
    has_next = windows[:, 1:] != PADDING
    origins = np.array([i for i, _ in starts], dtype=np.int64)
    return windows[:, :-1] * has_next, np.where(has_next, windows[:, 1:], -1), origins
