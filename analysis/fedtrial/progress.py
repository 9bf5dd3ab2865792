"""Progress bars for the importers. They appear only in a terminal, and only for slow work."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def shown(items: Iterable[Item], doing: str, unit: str, total: int | None = None) -> Iterator[Item]:
    yield from tqdm(items, doing, total, leave=False, disable=None, delay=1, unit=f" {unit}")
