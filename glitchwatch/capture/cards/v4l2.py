"""Capture cards on Linux. FFmpeg streams them, but does not tell their frame rates or range."""

import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from glitchwatch.capture.cards.devices import Card, Mode
from glitchwatch.capture.cards.levels import Levels

FORMAT = "v4l2"
OPTIONS: dict[str, str] = {}
ADVICE = (
    "Check that it is plugged in, that no other program has it, and that you are in the group"
    " `video`."
)

# From linux/videodev2.h. A request's number holds the size of its structure.
_QUERYCAP, _ENUM_FMT = 0x80685600, 0xC0405602
_ENUM_FRAMESIZES, _ENUM_FRAMEINTERVALS = 0xC02C564A, 0xC034564B
_UNION_AT = struct.calcsize("P")  # in v4l2_format
_G_FMT = 0xC0005604 | (_UNION_AT + 200) << 16
_VIDEO_CAPTURE = _DISCRETE = 1
_HAS_DEVICE_CAPS = 0x80000000
_QUANTIZATIONS = {1: Levels.FULL, 2: Levels.LIMITED}
_FORMATS = {
    b"YUYV": "yuyv422",
    b"UYVY": "uyvy422",
    b"NV12": "nv12",
    b"YU12": "yuv420p",
    b"BGR3": "bgr24",
    b"RGB3": "rgb24",
    b"MJPG": "mjpeg",
}


def cards() -> list[Card]:
    paths = sorted(map(str, Path("/dev").glob("video[0-9]*")), key=lambda path: (len(path), path))
    return list(filter(None, map(_describe, paths)))


def address(card: Card) -> str:
    return card.device


def modes(card: Card) -> list[Mode]:
    """Of USB cards. One that only passes on its signal's mode lists none."""
    with suppress(OSError), _opened(card.device) as device:
        return [
            mode
            for entry in _entries(device, _ENUM_FMT, struct.pack("I", _VIDEO_CAPTURE))
            if (code := entry[44:48]) in _FORMATS
            for mode in _modes_of(device, code)
        ]
    return []


def levels(card: Card) -> Levels:
    with suppress(OSError), _opened(card.device) as device:
        answer = _ask(device, _G_FMT, struct.pack("I", _VIDEO_CAPTURE))
        return _QUANTIZATIONS.get(struct.unpack_from("I", answer, _UNION_AT + 40)[0], Levels.AUTO)
    return Levels.AUTO


def _describe(path: str) -> Card | None:
    try:
        with _opened(path) as device:
            answer = _ask(device, _QUERYCAP, b"")
    except PermissionError:
        return Card(path, path)  # listed, so that choosing it gives the remedy
    except OSError:
        return None
    whole, own = struct.unpack_from("2I", answer, 84)
    # A USB card has a second device, for metadata.
    if not (own if whole & _HAS_DEVICE_CAPS else whole) & _VIDEO_CAPTURE:
        return None
    return Card(path, answer[16:48].partition(b"\0")[0].decode(errors="replace"))


def _modes_of(device: int, code: bytes) -> Iterator[Mode]:
    for size in _entries(device, _ENUM_FRAMESIZES, code):
        kind, width, height = struct.unpack_from("3I", size, 8)
        if kind != _DISCRETE:
            return
        for interval in _entries(device, _ENUM_FRAMEINTERVALS, code + size[12:20]):
            seconds, frames = struct.unpack_from("2I", interval, 20)  # of a range, its shortest
            options = {
                "input_format": _FORMATS[code],
                "video_size": f"{width}x{height}",
                "framerate": f"{frames}/{seconds}",
            }
            if seconds and frames:
                yield Mode(width, height, frames / seconds, code == b"MJPG", options)


def _entries(device: int, request: int, question: bytes) -> Iterator[bytes]:
    with suppress(OSError):  # EINVAL ends the list
        for index in count():
            yield _ask(device, request, struct.pack("I", index) + question)


def _ask(device: int, request: int, question: bytes) -> bytes:
    assert sys.platform != "win32"
    import fcntl

    return fcntl.ioctl(device, request, question.ljust(request >> 16 & 0x3FFF, b"\0"))


@contextmanager
def _opened(path: str) -> Iterator[int]:
    device = os.open(path, os.O_RDWR)
    try:
        yield device
    finally:
        os.close(device)
