"""Decodes an animated GIF, PNG, WebP or AVIF, with Pillow."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from pathlib import Path

import av

from glitchwatch.capture.files.picture import open_picture, reading, upright_rgb
from glitchwatch.core.errors import GlitchwatchError

_ANIMATED = "GIF", "PNG", "WEBP", "AVIF"  # the further pictures in a JPEG or TIFF are no motion
_UNSTATED_MS, _USUAL_MS = 10, 100  # browsers show a GIF's frame of 10 ms or less for 100
_US_PER_MS = 1000


def is_animation(path: Path) -> bool:
    try:
        with reading(path), open_picture(path) as image:
            return image.format in _ANIMATED and getattr(image, "is_animated", False)
    except GlitchwatchError:
        return False


class Animation:
    duration_s: float | None = None
    fps, pixel_aspect = 1000 / _USUAL_MS, 1.0
    is_seekable = may_start_midway = False  # each frame is drawn over the one before

    def __init__(self, path: Path) -> None:
        self.fault: str | None = None
        self._path = path
        with reading(path):
            self._image = open_picture(path)

    def decode(self) -> Iterator[av.VideoFrame | None]:
        image, time_ms = self._image, 0.0
        # An animated PNG may begin with a still, for programs that cannot play it.
        for index in count(1 if image.info.get("default_image") else 0):
            with reading(self._path):
                if index >= getattr(image, "n_frames", 1):
                    return
                image.seek(index)
                frame = av.VideoFrame.from_ndarray(upright_rgb(self._path, image), format="rgb24")
            frame.pts, frame.time_base = round(time_ms * _US_PER_MS), Fraction(1, 10**6)
            shown_ms = image.info.get("duration") or 0
            is_stated = shown_ms > (_UNSTATED_MS if image.format == "GIF" else 0)
            time_ms += shown_ms if is_stated else _USUAL_MS
            yield frame

    def seek(self, stamp: int) -> None:
        """It stays at its start, which is earlier than any."""

    def close(self) -> None:
        self._image.close()
