"""Turns texts into hashed counts of words and word pairs."""

import html
import math
import re
import unicodedata
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from fedtrial.dataset import Block

DEFAULT_WIDTH = 2048  # rows are stored dense: 8 KiB each
MAX_WIDTH = 1 << 20

# Most pairs are rare, so at full weight their collisions would drown the words.
PAIR_WEIGHT = 0.5
# The length of a row of 16 standardised numbers, so that one learning rate suits both.
ROW_NORM = 4.0

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+(?:'\w+)?|\S")
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def hash_texts(texts: Iterable[str], width: int) -> Block:
    """One sparse row for each text, which depends on that text alone."""
    values, columns, starts = array("f"), array("i"), [0]
    for text in texts:
        row = _hash(text, width)
        scale = ROW_NORM / (math.hypot(*row.values()) or 1)
        values.extend([value * scale for value in row.values()])
        columns.extend(row)
        starts.append(len(values))
    parts = (np.asarray(values, dtype=np.float32), np.asarray(columns), np.asarray(starts))
    return csr_matrix(parts, shape=(len(starts) - 1, width))


def words_of(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", html.unescape(text)).translate(_PLAIN_PUNCTUATION)
    return _WORD.findall(plain.casefold())


def _hash(text: str, width: int) -> dict[int, float]:
    words = words_of(text)
    terms = dict.fromkeys(words, 1.0) | dict.fromkeys(map(" ".join, pairwise(words)), PAIR_WEIGHT)
    row: dict[int, float] = defaultdict(float)
    for term, weight in terms.items():
        code = zlib.crc32(term.encode(errors="replace"))
        row[code % width] += -weight if code >> 31 else weight  # signs let collisions cancel
    return row
