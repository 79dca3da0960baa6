"""Spells a path for a command that the user is told to run."""

import shlex
from pathlib import Path

from glitchwatch.system import host


def quoted(path: Path) -> str:
    return f'"{path}"' if host.name() == "win32" else shlex.quote(str(path))
