"""The file beside a profile with what is intended, and a sample frame: a NumPy .npz."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.atomic import write_atomically

FORMAT = 2
SAMPLE = "sample"  # a frame of the game, as the bytes of a JPEG, for previews

_MAX_BYTES = 64 << 20  # unpacked
_DAMAGE = (ValueError, TypeError, KeyError, EOFError, MemoryError, RuntimeError, zlib.error)


def write_memory(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    buffer = io.BytesIO()
    stored: dict[str, Any] = {"format": np.array(FORMAT), **arrays}
    np.savez_compressed(buffer, **stored)
    try:
        write_atomically(path, buffer.getvalue())
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot write {path}: {error.strerror}. Keep the profile in a folder with room, that "
            "you can write to."
        ) from error


def read_memory(path: Path) -> dict[str, NDArray[Any]]:
    try:
        if path.exists() and not path.is_file():
            raise ValueError("not a file")
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                raise ValueError("too large")
        with np.load(path, allow_pickle=False) as stored:
            arrays = {name: np.asarray(stored[name]) for name in stored.files}
        version = int(arrays.pop("format"))
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot read {path}, the profile's memory of the game: {error.strerror}. Copy it "
            "along with the profile, or run `glitchwatch calibrate` again."
        ) from error
    except (zipfile.BadZipFile, *_DAMAGE) as error:
        raise damaged(path) from error
    if version > FORMAT:
        raise GlitchwatchError(
            f"{path} is in memory format {version}, and this glitchwatch reads up to {FORMAT}. "
            "Upgrade glitchwatch."
        )
    return arrays


def damaged(path: Path) -> GlitchwatchError:
    return GlitchwatchError(
        f"{path}, the profile's memory of the game, is damaged. Restore it, or run "
        "`glitchwatch calibrate` again."
    )
