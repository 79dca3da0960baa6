"""The errors for files that cannot be read or written, or that are in a newer format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError


@contextmanager
def reading(path: Path, if_damaged: str) -> Iterator[None]:
    """`if_damaged` is the whole message for content that cannot be parsed."""
    try:
        yield
    except OSError as error:
        raise GlitchwatchError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise GlitchwatchError(if_damaged) from error


@contextmanager
def writing(path: Path, remedy: str = "Make room, or choose another folder.") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GlitchwatchError(f"Cannot write to {path}: {error.strerror}. {remedy}") from error


def check_format(path: Path, found: int, known: int) -> None:
    if found > known:
        raise GlitchwatchError(
            f"{path} was written by a newer glitchwatch. It has format {found}, and this version "
            f"reads up to {known}. Upgrade glitchwatch."
        )
