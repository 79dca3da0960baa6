"""What all users of an X server need: an error for its loss, and a check of its XInput."""

import contextlib
from collections.abc import Iterator

from Xlib import error
from Xlib.display import Display
from Xlib.ext import xinput

from glitchwatch.core.errors import GlitchwatchError

_XINPUT = 2, 1  # the first whose raw events pass a grab


@contextlib.contextmanager
def connection() -> Iterator[None]:
    try:
        yield
    except (error.DisplayError, error.ConnectionClosedError, OSError) as cause:
        raise GlitchwatchError(f"The X display does not answer: {cause}") from None


def has_raw_events(display: Display) -> bool:
    if not display.has_extension(xinput.extname):
        return False
    reply = xinput.XIQueryVersion(  # python-xlib's own call asks for 2.0
        display=display.display,
        opcode=display.display.get_extension_major(xinput.extname),
        major_version=_XINPUT[0],
        minor_version=_XINPUT[1],
    )
    return (reply.major_version, reply.minor_version) >= _XINPUT
