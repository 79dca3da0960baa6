"""Writes to terminals and pipes of any encoding, without letting anyone's text act on them."""

import json
import os
import sys
from typing import Any, TextIO

from glitchwatch.core.text import printable


def encodable(text: str, encoding: str | None) -> str:
    encoding = encoding or "ascii"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def say(text: str, file: TextIO | None = None) -> None:
    """Print one line. A reader that has gone away must not cost the run its clips."""
    file = file or sys.stdout
    try:
        print(encodable(text, file.encoding), file=file, flush=True)
    except OSError:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), file.fileno())


def warn(text: str) -> None:
    say(f"glitchwatch: {text}", sys.stderr)


def say_json(fields: dict[str, Any]) -> None:
    # JSON may hold a bare DEL, which `say` would spell out in a way that JSON does not allow.
    say(json.dumps(fields, allow_nan=False).replace("\x7f", "\\u007f"))
