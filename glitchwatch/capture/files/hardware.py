"""Decodes a video file on a graphics card, and in software from the first sign of trouble."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice, zip_longest
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel

from glitchwatch.capture.files.container import Container
from glitchwatch.core.errors import GlitchwatchError

_DEVICES = {"cuda": "cuda", "directml": "d3d11va"}  # FFmpeg's, by where the model runs
# Their standards fix every pixel, so a clip that is read again in software shows what was judged.
_EXACT_CODECS = "h264", "hevc", "vp9"
_FORMATS = "yuv420p", "yuvj420p"


class HardwareContainer(Container):
    """Gives the frames, and reports the damage, that a `Container` does.

    A card hides damage without a word. So a software decoder reads the same bits beside it, with
    its costliest filter off, and only frames that it finds sound are taken from the card.
    """

    def __init__(self, path: Path, provider: str) -> None:
        """`provider` is where the model runs. With `cpu`, all is decoded in software."""
        super().__init__(path)
        self.frames_from_card = 0
        codec = self._stream.codec_context
        is_suited = codec.name in _EXACT_CODECS and codec.pix_fmt in _FORMATS
        self._path, self._device = path, _DEVICES.get(provider) if is_suited else None

    def seek(self, stamp: int) -> None:
        self._device = None
        super().seek(stamp)

    def decode(self) -> Iterator[av.VideoFrame | None]:
        device, self._device = self._device, None
        given = 0
        if device:
            with (
                suppress(av.FFmpegError, GlitchwatchError, RuntimeError, ValueError),
                closing(Container(self._path, HWAccel(device, None, False))) as card,
                closing(Container(self._path, is_rough=True)) as checker,
            ):
                for frame, checked in zip_longest(card.decode(), checker.decode()):
                    if not _are_sound_and_alike(frame, checked):
                        break
                    given = self.frames_from_card = given + 1
                    yield frame
                else:
                    self.fault = checker.fault
                    return
        yield from islice(super().decode(), given, None)


def _are_sound_and_alike(one: av.VideoFrame | None, other: av.VideoFrame | None) -> bool:
    if one is None or other is None or one.is_corrupt or other.is_corrupt:
        return False
    return (one.pts, one.width, one.height) == (other.pts, other.width, other.height)
