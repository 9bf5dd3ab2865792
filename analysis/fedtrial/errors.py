"""The errors that end a command with one message."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """The user's files or options are at fault: exit status 2."""


@contextmanager
def reading(path: Path, expected: str) -> Iterator[None]:
    """Turns whatever a parser raises on a damaged file into an InputError that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except KeyError as error:
        raise InputError(f"{path}: not {expected}: {error} is missing") from error
    except Exception as error:
        raise InputError(f"{path}: not {expected}: {error}") from error


@contextmanager
def needing(package: str, extra: str) -> Iterator[None]:
    """For the import of a package that is not installed with this one."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"this needs `pip install {package}`, or fedtrial's extra [{extra}]"
        ) from error


def quote(text: str) -> str:
    """A user's text made short, and safe for a terminal."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listing(texts: Sequence[str], most: int = 6) -> str:
    return ", ".join(map(quote, texts[:most])) + (", ..." if len(texts) > most else "")
