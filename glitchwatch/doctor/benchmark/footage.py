"""The bundled game footage at any size and length, to send or as a file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import cast

import av
import cv2
import psutil

from glitchwatch.capture.files.video import Video
from glitchwatch.core.frame import Pixels
from glitchwatch.demo.game import FOOTAGE

FULL_HD = 1920, 1080
FPS = 30

_FIRST = 60  # the player has started to move
_MAX_HELD = 120
_MIN_HELD = 15


def looping_frames(size: tuple[int, int], most: int = _MAX_HELD) -> list[Pixels]:
    """BGRA pictures that can be played in a loop with no cut.

    They are held in memory, since decoding would take the cores from what is being measured.
    The way back is a row lower, as the model need not look at a picture that it has just seen.
    """
    room = psutil.virtual_memory().available // 4 // (size[0] * size[1] * 4)
    count = max(_MIN_HELD, min(most, _MAX_HELD, room))
    taller = size[0], size[1] + 1
    with Video(FOOTAGE) as video:
        pictures = [
            cast(Pixels, cv2.resize(cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2BGRA), taller))
            for frame in islice(video.frames(), _FIRST, _FIRST + count)
        ]
    return [each[:-1] for each in pictures] + [each[1:] for each in pictures[-2:0:-1]]


def recording(folder: Path, seconds: int, times: int = 1) -> Path:
    """1080p30 H.264 as a screen recorder writes it: the first `seconds`, repeated. Made once."""
    once, path = (folder / f"footage-{seconds}s-x{count}.mp4" for count in (1, times))
    if not once.exists():
        _encode(once, seconds * FPS)
    if not path.exists():
        _repeat(once, path, seconds, times)
    return path


def _encode(path: Path, frames: int) -> None:
    options = {"preset": "veryfast", "crf": "20", "g": str(2 * FPS)}
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", FPS, options)
        stream.width, stream.height = FULL_HD
        for picture in islice(_enlarged(), frames):
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))


def _enlarged() -> Iterator[av.VideoFrame]:
    with av.open(f"file:{FOOTAGE}") as container:
        for picture in container.decode(video=0):
            picture.pict_type = av.video.frame.PictureType.NONE
            yield picture.reformat(*FULL_HD)


def _repeat(once: Path, path: Path, seconds: int, times: int) -> None:
    with av.open(f"file:{path}", "w") as container:
        for number in range(times):
            with av.open(f"file:{once}") as source:
                original = source.streams.video[0]
                if not number:
                    stream = container.add_stream_from_template(original)
                shift = round(number * seconds / (original.time_base or 1))
                for packet in source.demux(original):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        container.mux(packet)
