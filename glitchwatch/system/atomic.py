"""Writes a file so that it has its final name only once it is complete."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_RENAME_PAUSES_S = (0.05, 0.2, 0.5, 1.0)


def write_atomically(path: Path, data: bytes) -> None:
    write_atomically_with(path, lambda partial: partial.write_bytes(data))


def write_atomically_with(path: Path, write: Callable[[Path], object]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    try:
        write(partial)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())  # a GPU fault can take the whole machine down with it
        rename(partial, path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def rename(source: Path, target: Path) -> None:
    """Windows refuses while a virus scanner or a reader has a file open, so wait a little."""
    for pause_s in _RENAME_PAUSES_S:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause_s)
    source.replace(target)
