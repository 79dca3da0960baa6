"""Saves the picture that shows a profile's ignored regions."""

from pathlib import Path

from glitchwatch.capture.files.search import Video, is_video, read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import NS_PER_S, Pixels
from glitchwatch.profiles.file import ProfileFile
from glitchwatch.profiles.preview import preview_png
from glitchwatch.system.atomic import write_atomically

_SUFFIX = ".preview.png"
_INTO_VIDEO_NS = 3 * NS_PER_S  # past a fade from black


def is_preview(path: Path) -> bool:
    return path.name.endswith(_SUFFIX)


def save_preview(file: ProfileFile, picture: Pixels | None) -> Path:
    path = file.path.with_name(file.path.stem + _SUFFIX)
    try:
        write_atomically(path, preview_png(picture, file.profile.ignored))
    except OSError as error:
        raise GlitchwatchError(
            f"Cannot write the preview {path}: {error.strerror}. Close it, or make it writable."
        ) from error
    return path


def picture_in(path: Path) -> Pixels:
    if not is_video(path):
        return read_picture(path)
    with Video(path) as video:
        for frame in video.frames(NS_PER_S):
            if frame.time_ns >= _INTO_VIDEO_NS:
                break
        return frame.rgb()
