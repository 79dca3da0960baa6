"""Turns the loss of an X server into an error for the user."""

import contextlib
from collections.abc import Iterator

from Xlib import error

from glitchwatch.core.errors import GlitchwatchError


@contextlib.contextmanager
def connection() -> Iterator[None]:
    try:
        yield
    except (error.DisplayError, error.ConnectionClosedError, OSError) as cause:
        raise GlitchwatchError(f"The X display does not answer: {cause}") from None
