"""Writes to terminals and pipes of any encoding, without letting anyone's text act on them."""

import atexit
import errno
import json
import os
import sys
from typing import Any, TextIO

from glitchwatch.core.text import printable

_DISK_FULL = errno.ENOSPC, errno.EDQUOT
_held_up: set[TextIO] = set()


def encodable(text: str, encoding: str | None) -> str:
    encoding = encoding or "ascii"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def say(text: str, file: TextIO | None = None) -> None:
    """Print one line. A reader that has gone away must not cost the run its clips."""
    file = file or sys.stdout
    try:
        print(encodable(text, file.encoding), file=file, flush=True)
    except OSError as error:
        if error.errno not in _DISK_FULL:
            _discard(file)
        elif file not in _held_up:  # a log goes on once its disk has room
            _held_up.add(file)
            atexit.register(_flush_or_discard, file)


def _flush_or_discard(file: TextIO) -> None:
    """Python would try too, and change the exit code if that failed."""
    try:
        if not file.closed:
            file.flush()
    except OSError:
        _discard(file)


def _discard(file: TextIO) -> None:
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), file.fileno())


def warn(text: str) -> None:
    say(f"glitchwatch: {text}", sys.stderr)


def say_json(fields: dict[str, Any]) -> None:
    # JSON may hold a bare DEL, which `say` would spell out in a way that JSON does not allow.
    say(json.dumps(fields, allow_nan=False).replace("\x7f", "\\u007f"))
