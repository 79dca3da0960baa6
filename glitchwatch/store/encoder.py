"""Turns frames into H.264 packets that a browser plays."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from glitchwatch.core.frame import ChannelOrder, Frame, Pixels
from glitchwatch.core.incident import Moment

CODEC = "libx264"
NS_PER_MS = 1_000_000
TIME_BASE = Fraction(1, 1000)

_LONG_SIDE, _SHORT_SIDE = 1280, 720
_GROUP_MS = 1000
_BT709, _LIMITED_RANGE = 1, 1  # FFmpeg's numbers
_OPTIONS = {
    "preset": "ultrafast",
    "tune": "zerolatency",  # one packet for each frame, at once, and no B-frames
    "crf": "23",
    "maxrate": "8M",  # a clip of 9 s then fits the 10 MB that GitHub takes
    "bufsize": "8M",
    "forced-idr": "1",
    "x264-params": "keyint=120:scenecut=0:log=-1",
}
# OpenCV's own conversion is BT.601, and players take HD video for BT.709.
_RGB_TO_YUV = np.array(
    [
        [0.18259, 0.61423, 0.06201, 16],
        [-0.10064, -0.33857, 0.43922, 128],
        [0.43922, -0.39894, -0.04027, 128],
    ],
    np.float32,
)
_BGR_TO_YUV = np.ascontiguousarray(_RGB_TO_YUV[:, [2, 1, 0, 3]])

Size = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Packet:
    data: bytes
    time_ms: int  # the source's time, nudged so that it always rises
    keyframe: bool
    size: Size
    moment: Moment


def clip_size(size: Size) -> Size:
    """At most 720p, either way up, with the even sides that yuv420p needs."""
    scale = min(1.0, _LONG_SIDE / max(size), _SHORT_SIDE / min(size))
    width, height = (max(2, round(side * scale) // 2 * 2) for side in size)
    return width, height


class Encoder:
    """Starts a keyframe group every second, and afresh whenever the picture's size changes."""

    def __init__(self) -> None:
        self._context: av.VideoCodecContext | None = None
        self._time_ms = -1
        self._keyframe_ms = 0

    def encode(self, frame: Frame) -> Packet:
        size = clip_size(frame.size)
        self._time_ms = max(self._time_ms + 1, frame.time_ns // NS_PER_MS)
        picture = av.VideoFrame.from_ndarray(_to_yuv420p(frame, size), format="yuv420p")
        picture.pts, picture.time_base = self._time_ms, TIME_BASE
        if self._time_ms - self._keyframe_ms >= _GROUP_MS:
            picture.pict_type = PictureType.I
        context, self._context = self._context, None  # after a failure, start with a new one
        if context is None or (context.width, context.height) != size:
            context = _open(size)
        (packet,) = context.encode(picture)
        self._context = context
        if packet.is_keyframe:
            self._keyframe_ms = self._time_ms
        moment = Moment(frame.time_ns, frame.sequence)
        return Packet(bytes(packet), self._time_ms, packet.is_keyframe, size, moment)


def _open(size: Size) -> av.VideoCodecContext:
    context = cast(av.VideoCodecContext, av.CodecContext.create(CODEC, "w"))
    context.width, context.height = size
    context.pix_fmt = "yuv420p"
    context.time_base, context.framerate = TIME_BASE, Fraction(30)
    context.thread_count = 1
    context.options = dict(_OPTIONS)
    context.colorspace = context.color_primaries = context.color_trc = _BT709
    context.color_range = _LIMITED_RANGE
    return context


def _to_yuv420p(frame: Frame, size: Size) -> Pixels:
    width, height = size
    pixels: Any = frame.pixels
    if 0 <= frame.size[0] - width <= 1 and 0 <= frame.size[1] - height <= 1:
        pixels = pixels[:height, :width]  # cropping an odd pixel is sharper than scaling
    else:
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    if pixels.shape[2] == 4:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
    red_first = frame.order in (ChannelOrder.RGB, ChannelOrder.RGBA)
    yuv = cv2.transform(pixels, _RGB_TO_YUV if red_first else _BGR_TO_YUV)
    _, u, v = cv2.split(cv2.resize(yuv, (width // 2, height // 2), interpolation=cv2.INTER_AREA))
    planes = cv2.extractChannel(yuv, 0), u, v
    return cast(Pixels, np.concatenate([plane.ravel() for plane in planes]).reshape(-1, width))
