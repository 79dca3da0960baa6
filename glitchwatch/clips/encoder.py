"""Turns frames into H.264 packets that a browser plays."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import av

from glitchwatch.clips import codecs, hardware
from glitchwatch.clips.codecs import SOFTWARE, Size
from glitchwatch.clips.planes import to_planes
from glitchwatch.core.frame import Frame, Moment

NS_PER_MS = 1_000_000

_LONG_SIDE, _SHORT_SIDE = 1280, 720
_HALVED_FROM = 1080  # an exact half of 1080p costs half as much to scale and encode as 720p
_GROUP_MS = 1000
_GROUP_FRAMES = 100  # so that no encoder starts a group by itself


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


@dataclass(frozen=True, slots=True)
class _Held:
    frame: Frame
    time_ms: int
    keyframe: bool


class Encoder:
    """Starts a keyframe group every second, and also whenever the picture's size changes.

    It moves to a hardware encoder once one has been found, and back for good if that fails, as it
    does when a driver restarts or the card has too many users. No frame is lost either way.
    """

    def __init__(self, use_hardware: bool = False) -> None:
        self._use_hardware = use_hardware
        self._codec = SOFTWARE
        self._context: av.VideoCodecContext | None = None
        self._held: deque[_Held] = deque()  # given to the encoder, and not yet answered
        self._time_ms = -1
        self._keyframe_ms = self._since_keyframe = 0

    def encode(self, frame: Frame) -> Packet:
        """Only software is sure to answer at once."""
        (packet,) = self.feed(frame)
        return packet

    def feed(self, frame: Frame) -> list[Packet]:
        """The packets that are ready, which may be of earlier frames."""
        if self._codec is SOFTWARE:
            self._held.clear()  # what a failure has left
        packets = self.flush() if self._held and self._held[0].frame.size != frame.size else []
        self._time_ms = max(self._time_ms + 1, frame.time_ns // NS_PER_MS)
        is_due = self._time_ms - self._keyframe_ms >= _GROUP_MS
        is_due |= self._since_keyframe >= _GROUP_FRAMES
        may_move = is_due and self._use_hardware and self._codec is SOFTWARE
        if may_move and (found := hardware.SEARCH.found()):
            self._codec, self._context = found, None
        new, unanswered = _Held(frame, self._time_ms, is_due), [*self._held]
        if self._codec is SOFTWARE:
            return packets + self._send(new)
        with suppress(Exception):  # whatever its driver makes of it
            return packets + self._send(new)
        self._use_hardware = False
        return packets + self._in_software([*unanswered, new])

    def flush(self) -> list[Packet]:
        """The frames that a card still holds, for when no more may follow."""
        has_frames = self._held and self._codec is not SOFTWARE
        return self._in_software([*self._held]) if has_frames else []

    def _in_software(self, frames: list[_Held]) -> list[Packet]:
        self._codec, self._context = SOFTWARE, None
        self._held.clear()
        return [packet for each in frames for packet in self._send(each)]

    def _send(self, new: _Held) -> list[Packet]:
        size = clip_size(new.frame.size)
        context, self._context = self._context, None  # after a failure, start with a new one
        if context is None or (context.width, context.height) != size:
            context, new = self._codec.open(size), replace(new, keyframe=True)
        self._held.append(new)
        planes = to_planes(new.frame, size, self._codec.layout)
        answers = codecs.encode(context, planes, new.time_ms, new.keyframe)
        packets = [self._packet(answer, size) for answer in answers]
        if len(self._held) > codecs.MAX_HELD:
            raise ValueError(codecs.HOLDS_BACK)
        self._context = context
        self._since_keyframe += 1
        if new.keyframe:
            self._keyframe_ms, self._since_keyframe = new.time_ms, 0
        return packets

    def _packet(self, answer: Any, size: Size) -> Packet:
        held = self._held.popleft()
        data = codecs.checked(answer, held.time_ms, held.keyframe)
        moment = Moment.of(held.frame)
        return Packet(data, held.time_ms, held.keyframe, size, moment, self._codec.name)
