"""Writes and reads the parameters by which PipeWire's two ends agree on a video stream.

They are SPA "pods": a size, a type and a body, padded to 8 bytes. PipeWire's own builder is
inline C, which ctypes cannot call.
"""

import math
import struct
from collections.abc import Mapping

from glitchwatch.capture.screen.wayland.libpipewire import (
    MEM_FD,
    MEM_PTR,
    META_CROP,
    META_HEADER,
    META_TRANSFORM,
)
from glitchwatch.capture.screen.wayland.picture import LAYOUTS, VideoFormat

FORMAT = 4  # the parameter that says what was agreed

_ID, _INT, _RECTANGLE, _FRACTION, _OBJECT, _CHOICE = 3, 4, 10, 11, 15, 19
_RANGE, _ENUM, _FLAGS = 1, 3, 4
_OFFER, _BUFFERS, _META = (0x40003, 3), (0x40004, 5), (0x40005, 6)  # the object's type and id
_MEDIA_TYPE, _MEDIA_SUBTYPE, _VIDEO, _RAW = 1, 2, 2, 1
_LAYOUT, _SIZE, _RATE, _MAX_RATE = 0x20001, 0x20003, 0x20004, 0x20005
_DATA_TYPE = 6
_META_TYPE, _META_SIZE = 1, 2
_META_BYTES = {META_HEADER: 32, META_CROP: 16, META_TRANSFORM: 4}
_MAX_SIDE, _MAX_FPS = 16384, 1000


def offers(max_fps: float) -> list[bytes]:
    """Best first. They name no modifier, so the pixels come in memory, and not on the GPU."""
    offer = {
        _MEDIA_TYPE: _pod(_ID, _VIDEO),
        _MEDIA_SUBTYPE: _pod(_ID, _RAW),
        _LAYOUT: _choice(_ENUM, _ID, *((layout,) for layout in (next(iter(LAYOUTS)), *LAYOUTS))),
        _SIZE: _choice(_RANGE, _RECTANGLE, (1920, 1080), (1, 1), (_MAX_SIDE, _MAX_SIDE)),
        _RATE: _choice(_RANGE, _FRACTION, (0, 1), (0, 1), (_MAX_FPS, 1)),
    }
    most = math.ceil(max_fps), 1
    limited = offer | {_MAX_RATE: _choice(_RANGE, _FRACTION, most, (1, 1), most)}
    return [_object(_OFFER, limited), _object(_OFFER, offer)]


def buffer_wishes() -> list[bytes]:
    memory = _choice(_FLAGS, _INT, (1 << MEM_PTR | 1 << MEM_FD,))
    return [_object(_BUFFERS, {_DATA_TYPE: memory})] + [
        _object(_META, {_META_TYPE: _pod(_ID, meta), _META_SIZE: _pod(_INT, size)})
        for meta, size in _META_BYTES.items()
    ]


def read_format(pod: bytes) -> VideoFormat:
    starts, at = {}, 16  # of each value, after the object's size, type, own type and id
    while at < len(pod):
        key, _, size, kind = struct.unpack_from("=4I", pod, at)
        starts[key] = at + (32 if kind == _CHOICE else 16)  # a choice's first is what was chosen
        at += 16 + size + -size % 8
    (layout,) = struct.unpack_from("=I", pod, starts[_LAYOUT])
    return VideoFormat(layout, *struct.unpack_from("=2I", pod, starts[_SIZE]))


def _pod(kind: int, *words: int) -> bytes:
    return _framed(kind, struct.pack(f"={len(words)}I", *words))


def _choice(how: int, kind: int, *values: tuple[int, ...]) -> bytes:
    """The first value is the preferred one."""
    return _pod(_CHOICE, how, 0, 4 * len(values[0]), kind, *(n for value in values for n in value))


def _object(what: tuple[int, int], values: Mapping[int, bytes]) -> bytes:
    body = b"".join(struct.pack("=2I", key, 0) + value for key, value in values.items())
    return _framed(_OBJECT, struct.pack("=2I", *what) + body)


def _framed(kind: int, body: bytes) -> bytes:
    return struct.pack("=2I", len(body), kind) + body + bytes(-len(body) % 8)
