"""Turns frames into H.264 packets that a browser plays."""

from contextlib import suppress
from dataclasses import dataclass

import av

from glitchwatch.core.frame import Frame
from glitchwatch.core.incident import Moment
from glitchwatch.store import codecs, hardware
from glitchwatch.store.codecs import SOFTWARE, Size
from glitchwatch.store.planes import to_planes

NS_PER_MS = 1_000_000

_LONG_SIDE, _SHORT_SIDE = 1280, 720
_HALVED_FROM = 1080  # an exact half of 1080p costs half as much to scale and encode as 720p
_GROUP_MS = 1000
_GROUP_FRAMES = 100  # so that no encoder starts a group of its own accord


@dataclass(frozen=True, slots=True)
class Packet:
    data: bytes
    time_ms: int  # the source's time, nudged so that it always rises
    keyframe: bool
    size: Size
    moment: Moment
    codec: str


def clip_size(size: Size) -> Size:
    """At most 720p, either way up, with the even sides that yuv420p needs."""
    most = 0.5 if min(size) >= _HALVED_FROM else 1.0
    scale = min(most, _LONG_SIDE / max(size), _SHORT_SIDE / min(size))
    width, height = (max(2, round(side * scale) // 2 * 2) for side in size)
    return width, height


class Encoder:
    """Starts a keyframe group every second, and afresh whenever the picture's size changes.

    It moves to a hardware encoder once one has been found, and back for good if that fails, as it
    does when a driver restarts or the card has too many users. No frame is lost either way.
    """

    def __init__(self, use_hardware: bool = True) -> None:
        self._use_hardware = use_hardware
        self._codec = SOFTWARE
        self._context: av.VideoCodecContext | None = None
        self._time_ms = -1
        self._keyframe_ms = self._since_keyframe = 0

    def encode(self, frame: Frame) -> Packet:
        self._time_ms = max(self._time_ms + 1, frame.time_ns // NS_PER_MS)
        is_due = self._time_ms - self._keyframe_ms >= _GROUP_MS
        is_due |= self._since_keyframe >= _GROUP_FRAMES
        may_move = is_due and self._use_hardware and self._codec is SOFTWARE
        if may_move and (found := hardware.SEARCH.found()):
            self._codec, self._context = found, None
        if self._codec is not SOFTWARE:
            with suppress(Exception):  # whatever its driver makes of it
                return self._encode(frame, is_due)
            self._codec, self._use_hardware = SOFTWARE, False
        return self._encode(frame, is_due)

    def _encode(self, frame: Frame, keyframe: bool) -> Packet:
        size = clip_size(frame.size)
        context, self._context = self._context, None  # after a failure, start with a new one
        if context is None or (context.width, context.height) != size:
            context, keyframe = self._codec.open(size), True
        planes = to_planes(frame, size, self._codec.layout)
        data = codecs.encode(context, planes, self._time_ms, keyframe)
        self._context = context
        self._since_keyframe += 1
        if keyframe:
            self._keyframe_ms, self._since_keyframe = self._time_ms, 0
        return Packet(data, self._time_ms, keyframe, size, Moment.of(frame), self._codec.name)
