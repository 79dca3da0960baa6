"""Finds what `scan` is to read, and says what it leaves out."""

from collections.abc import Callable, Sequence
from pathlib import Path

from glitchwatch.capture.files.numbered import is_pattern, patterns_among
from glitchwatch.capture.files.search import looks_like_picture, search
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report import wording
from glitchwatch.report.terminal.console import warn
from glitchwatch.system.quoting import quoted

_MOST_NAMED = 3


def gather_inputs(
    paths: Sequence[Path], fps: float | None, warn: Callable[[str], None] = warn
) -> list[Path]:
    found = search(paths)
    if left_out := found.left_out:
        names = [*map(str, left_out[:_MOST_NAMED]), *["..."] * (len(left_out) > _MOST_NAMED)]
        files = wording.count(len(left_out), "file")
        warn(f"Left out {files} with no video or picture: {', '.join(names)}")
    if not found.media:
        places = ", ".join(map(str, paths))
        raise GlitchwatchError(
            f"There are no videos or screenshots in {places}. Nothing was examined."
        )
    patterns = patterns_among(filter(looks_like_picture, found.media))
    if fps and not any(map(is_pattern, found.media)):
        example = quoted(patterns[0] if patterns else Path("frames/shot_%05d.png"))
        raise GlitchwatchError(f"--fps is for numbered frames. Name them by a pattern: {example}")
    for pattern in patterns[:_MOST_NAMED]:
        warn(
            "Numbered pictures are each judged alone. If they are the frames of one video, give "
            f"their pattern and rate: glitchwatch scan {quoted(pattern)} --fps 30"
        )
    return found.media
