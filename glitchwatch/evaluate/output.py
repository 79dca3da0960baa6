"""How every kind of evaluation writes its files, tables and messages."""

import itertools
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from glitchwatch.core.text import printable
from glitchwatch.corpus.files import writing
from glitchwatch.report.terminal.console import say
from glitchwatch.system.atomic import write_atomically

REMEDY = "Make room, or give --out another folder."


def check_writable(out: Path) -> None:
    """Fail now, and not after an hour of scoring."""
    with writing(out, REMEDY):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()


def write(path: Path, data: bytes) -> None:
    with writing(path, REMEDY):
        write_atomically(path, data)


def note(text: str) -> None:
    say(text, sys.stderr)


def aligned(rows: Iterable[Sequence[str]]) -> str:
    """A table. A row of one cell is a heading, and may run across the columns."""
    safe = [[printable(cell) for cell in row] for row in rows]
    columns = itertools.zip_longest(*(row for row in safe if len(row) > 1), fillvalue="")
    widths = [max(map(len, column)) for column in columns] or [0]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in safe)
