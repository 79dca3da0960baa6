"""Reads single key presses without waiting, and leaves the terminal as it was."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

ReadKeys = Callable[[], str]

_WINDOWS_PREFIXES = "\x00\xe0"  # an arrow or function key; its second half looks like a letter


def key_reader() -> AbstractContextManager[ReadKeys | None]:
    """Gives None where no keyboard is ours to read."""
    if sys.stdin is None or not sys.stdin.isatty():
        return nullcontext()
    if sys.platform == "win32":
        import msvcrt

        return nullcontext(lambda: read_windows_keys(msvcrt))
    return _posix_keys(sys.stdin.fileno())


def read_windows_keys(msvcrt: Any) -> str:
    keys = ""
    while msvcrt.kbhit():
        key = msvcrt.getwch()
        if key in _WINDOWS_PREFIXES:
            msvcrt.getwch()
        else:
            keys += key
    return keys


@contextmanager
def _posix_keys(terminal: int) -> Iterator[ReadKeys | None]:
    import termios
    import tty

    if _in_background(terminal):  # touching the terminal would suspend the process
        yield None
        return
    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    try:
        yield lambda: _read_posix_keys(terminal)
    finally:
        with suppress(termios.error):  # the terminal has closed
            if not _in_background(terminal):
                termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


def _in_background(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) != os.getpgrp()
    except OSError:  # it is not our controlling terminal, so it has no say
        return False


def _read_posix_keys(terminal: int) -> str:
    with suppress(OSError):
        if not _in_background(terminal) and select.select([terminal], [], [], 0)[0]:
            # What follows an escape is an arrow or function key, such as F2's "OQ".
            return os.read(terminal, 256).partition(b"\x1b")[0].decode("ascii", "ignore")
    return ""
