"""Finds and reads the videos and screenshots that people save."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from glitchwatch.capture.files.animation import is_animation
from glitchwatch.capture.files.numbered import is_pattern
from glitchwatch.capture.files.picture import open_picture, read_picture, reading
from glitchwatch.capture.files.playlist import is_playlist, read_playlist
from glitchwatch.capture.files.stamp import Mark
from glitchwatch.capture.files.video import Video
from glitchwatch.core.errors import GlitchwatchError

__all__ = [
    "Found",
    "Video",
    "find_media",
    "is_video",
    "looks_like_picture",
    "read_picture",
    "search",
    "stamp_of",
]

# What looks like footage, readable or not: a failure to read such a file is an error.
_PICTURES = {
    *(".png", ".apng", ".jpg", ".jpeg", ".jfif", ".webp", ".avif", ".gif", ".bmp", ".tga", ".tif"),
    *(".tiff", ".dds", ".ppm", ".qoi", ".jxr", ".wdp", ".jxl", ".heic", ".heif", ".exr", ".hdr"),
    *(".jp2", ".pcx", ".dpx"),
}
_VIDEOS = {
    *(".mp4", ".m4v", ".m4s", ".mov", ".mkv", ".webm", ".ts", ".m2ts", ".mts", ".avi", ".flv"),
    *(".f4v", ".wmv", ".asf", ".ogv", ".mpg", ".mpeg", ".vob", ".mxf", ".3gp", ".nut", ".ivf"),
    *(".y4m", ".h264", ".h265", ".hevc", ".mjpeg", ".bik", ".bk2", ".mpd", ".m3u8"),
}
_TEXT_SAMPLE_BYTES = 1024


@dataclass(slots=True)
class Found:
    media: list[Path] = field(default_factory=list)
    left_out: list[Path] = field(default_factory=list)  # files that are no footage


def is_video(path: Path) -> bool:
    """Or an animation, or a pattern. By its content where its suffix leaves that open."""
    if is_pattern(path) or path.suffix.lower() in _VIDEOS:
        return True
    if looks_like_picture(path) or _opens_as_picture(path):
        return is_animation(path)
    return _opens_as_video(path)


def stamp_of(path: Path) -> str | None:
    """Differs for other footage at the same path. Pieces and frames go by their newest file."""
    if is_pattern(path) or is_playlist(path):
        with suppress(OSError, ValueError):
            return str(max(f.stat().st_mtime_ns for f in path.parent.iterdir() if f.is_file()))
    mark = Mark.of(path)
    return f"{mark.size_bytes}-{mark.digest[:16]}" if mark else None


def looks_like_picture(path: Path) -> bool:
    return path.suffix.lower() in _PICTURES


def find_media(paths: Iterable[Path]) -> list[Path]:
    return search(paths).media


def search(paths: Iterable[Path]) -> Found:
    """Each path that is not a folder, and the videos and pictures under each that is.

    What is missing or cannot be listed is among them, so that reading it reports the cause.
    """
    found = Found()
    for path in (each for given in paths for each in _expanded(given)):
        if not _is_folder(path):
            found.media.append(path)
            continue
        for file in _without_pieces(_walk(path, seen=set())):
            (found.media if _is_media(file) else found.left_out).append(file)
    return found


def _expanded(path: Path) -> list[Path]:
    """Windows' shells leave `~` and `*.mp4` to the program."""
    if os.path.lexists(path):
        return [path]
    pattern = os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises on an unknown user
    return sorted(map(Path, glob.glob(pattern, recursive=True))) or [Path(pattern)]  # noqa: PTH207


def _walk(folder: Path, seen: set[Path]) -> list[Path]:
    if folder.resolve() in seen:  # a link that leads back
        return []
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return [folder]
    files = []
    for entry in entries:
        if not _is_folder(entry):
            files.append(entry)
        elif entry.name != ".unfinished" and not os.path.lexists(entry / "incident.json"):
            files += _walk(entry, seen)  # those two hold what glitchwatch itself has saved
    return files


def _without_pieces(files: list[Path]) -> list[Path]:
    """A playlist stands for the files that it names, and for other lists of the same pieces."""
    named: set[Path] = set()
    recordings: set[tuple[Path, ...]] = set()
    playlists = {}
    for path in filter(is_playlist, files):
        with suppress(GlitchwatchError):  # reading it again reports the cause
            playlists[path] = read_playlist(path)
    kept = set()
    for path, playlist in sorted(playlists.items(), key=lambda each: -len(each[1].files)):
        if path not in named and tuple(playlist.pieces) not in recordings:
            kept.add(path)
        recordings.add(tuple(playlist.pieces))
        named |= {path, *playlist.files}
    return [path for path in files if path in kept or path not in named]


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where permission is denied


def _is_media(path: Path) -> bool:
    if path.name.startswith("._"):  # macOS leaves one beside each file on a shared drive
        return False
    if path.suffix.lower() in (".ts", ".mts"):
        return not _is_text(path)
    if path.suffix.lower() in _VIDEOS | _PICTURES or _is_folder(path):
        return True
    return _opens_as_picture(path) or _opens_as_video(path)


def _opens_as_video(path: Path) -> bool:
    try:
        Video(path).close()
    except (GlitchwatchError, OSError):
        return False
    return True


def _opens_as_picture(path: Path) -> bool:
    try:
        with reading(path), open_picture(path) as image:
            return image.format != "TGA"  # it has no signature, so other data can pass for one
    except GlitchwatchError:
        return False


def _is_text(path: Path) -> bool:
    """TypeScript and Qt translations share their suffixes with transport streams."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return b"\0" not in file.read(_TEXT_SAMPLE_BYTES)
    except OSError:
        return False
