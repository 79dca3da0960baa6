"""Keeps finished work in files named after everything that it depends on."""

import hashlib
import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from glitchwatch.corpus.files import writing
from glitchwatch.system.atomic import write_atomically

Arrays: TypeAlias = dict[str, NDArray[Any]]

FORMAT = 1  # part of every key, so that a file in another format is never opened


def digest(*parts: object) -> str:
    hashed = hashlib.sha256()
    for part in (FORMAT, *parts):
        hashed.update(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode())
    return hashed.hexdigest()[:24]


def cached(folder: Path, key: str, compute: Callable[[], Arrays]) -> Arrays:
    path = folder / f"{key}.npz"
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        arrays = compute()  # not there yet, or damaged
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    with writing(path, "Make room, or use another work folder."):
        write_atomically(path, content.getvalue())
    return arrays
