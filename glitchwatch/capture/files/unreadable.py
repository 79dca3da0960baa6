"""The checks and the error that videos and pictures share."""

import stat
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.sdk.protocol import MAX_FRAME_BYTES, MAX_SIDE_PX

MAX_PIXELS = MAX_FRAME_BYTES // 3
SIZE_LIMIT = f"The limit is {MAX_SIDE_PX} pixels a side and {MAX_PIXELS // 10**6} megapixels."


def unreadable(path: Path, cause: str) -> GlitchwatchError:
    return GlitchwatchError(f"Cannot read {path}: {cause}")


def check_file(path: Path) -> None:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            next(path.iterdir(), None)
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise unreadable(path, "it is not a regular file.")
        path.open("rb").close()
    except OSError as error:
        raise unreadable(path, f"{error.strerror}.") from None
    if status.st_size == 0:
        raise unreadable(path, "the file is empty.")


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX or width * height > MAX_PIXELS:
        raise unreadable(path, f"it is too large, at {width}x{height}. {SIZE_LIMIT}")
