"""Finds and reads the videos and screenshots that people save."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from glitchwatch.capture.picture import read_picture
from glitchwatch.capture.video import Video
from glitchwatch.core.errors import GlitchwatchError

__all__ = ["Video", "find_media", "is_video", "read_picture"]

_PICTURES = {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".tga", ".tif", ".tiff"}
_VIDEOS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".ts", ".m2ts", ".mts", ".avi", ".flv", ".wmv"}
_TS_PACKET_BYTES = 188


def is_video(path: Path) -> bool:
    """By its suffix or, where that says nothing (`play.mkv.part`), by its content."""
    if path.suffix.lower() in _VIDEOS | _PICTURES:
        return path.suffix.lower() in _VIDEOS
    try:
        Video(path).close()
    except (GlitchwatchError, OSError):
        return False
    return True


def find_media(paths: Iterable[Path]) -> Iterator[Path]:
    """Each path that is not a folder, and the videos and pictures under each that is.

    What is missing or cannot be listed is yielded too, so that reading it reports the cause.
    """
    for path in paths:
        if _is_folder(path):
            yield from _walk(path, seen=set())
        else:
            yield path


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # a link that leads back
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    for entry in entries:
        if not _is_folder(entry):
            if _is_media(entry):
                yield entry
        elif not os.path.lexists(entry / "incident.json"):
            yield from _walk(entry, seen)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where permission is denied


def _is_media(path: Path) -> bool:
    if path.name.startswith("._"):  # macOS leaves one beside each file on a shared drive
        return False
    if path.suffix.lower() == ".ts":
        return not _is_source_code(path)
    return path.suffix.lower() in _VIDEOS | _PICTURES


def _is_source_code(path: Path) -> bool:
    """TypeScript and Qt translations share their suffix with transport streams."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(4 * _TS_PACKET_BYTES)
    except OSError:
        return False
    return b"\0" not in start
