"""The H.264 encoders, each set to give one packet for each frame, in order."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

import av
from av.codec.context import Flags
from av.video.frame import PictureType

TIME_BASE = Fraction(1, 1000)
MAX_HELD = 8  # frames. VideoToolbox and AMF answer a few frames later
HOLDS_BACK = f"it holds back more than {MAX_HELD} frames"

_BT709, _LIMITED_RANGE = 1, 1  # FFmpeg's numbers
# A clip of 9 s then fits the 10 MB that GitHub takes.
_CAPPED = {"maxrate": "8M", "bufsize": "8M"}
_BY_RATE = {**_CAPPED, "b": "6M", "bf": "0", "g": "120", "flags": "+low_delay"}

Size = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Codec:
    name: str
    options: Mapping[str, str]
    layout: str = "nv12"
    platforms: tuple[str, ...] = ("linux", "win32")

    def open(self, size: Size) -> av.VideoCodecContext:
        context = cast(av.VideoCodecContext, av.CodecContext.create(self.name, "w"))
        context.width, context.height = size
        context.pix_fmt = self.layout
        context.time_base, context.framerate = TIME_BASE, Fraction(30)
        context.thread_count = 1
        context.options = dict(self.options)
        context.colorspace = context.color_primaries = context.color_trc = _BT709
        context.color_range = _LIMITED_RANGE
        return context


SOFTWARE = Codec(
    "libx264",
    {
        **_CAPPED,
        "preset": "ultrafast",
        "tune": "zerolatency",
        "crf": "23",
        "forced-idr": "1",
        "x264-params": "keyint=120:scenecut=0:log=-1",
    },
    layout="yuv420p",
)
HARDWARE = (  # in order of preference
    Codec(
        "h264_nvenc",
        {**_BY_RATE, "preset": "p2", "tune": "ll", "delay": "0", "zerolatency": "1"}
        | {"forced-idr": "1"},
    ),
    Codec("h264_amf", {**_BY_RATE, "rc": "vbr_peak", "async_depth": "1", "forced_idr": "1"}),
    Codec("h264_qsv", {**_BY_RATE, "preset": "veryfast", "async_depth": "1", "forced_idr": "1"}),
    Codec("h264_mf", {**_BY_RATE, "hw_encoding": "1"}, platforms=("win32",)),
    Codec("h264_videotoolbox", {**_BY_RATE, "realtime": "1"}, platforms=("darwin",)),
)


def encode(context: av.VideoCodecContext, planes: Any, time_ms: int, keyframe: bool) -> list[Any]:
    """`planes` are in the context's layout. A `keyframe` can be decoded with nothing before it."""
    picture = av.VideoFrame.from_numpy_buffer(planes, format=context.pix_fmt or "")
    picture.pts, picture.time_base = time_ms, TIME_BASE
    if keyframe:
        picture.pict_type = PictureType.I
    return context.encode(picture)


def checked(packet: Any, time_ms: int, keyframe: bool) -> bytes:
    """The answer to the oldest frame that had none."""
    if packet.pts != time_ms:
        raise ValueError("it drops frames, or changes their order")
    if keyframe and not packet.is_keyframe:
        raise ValueError("it gives no keyframe when asked")
    return bytes(packet)


def decoder() -> av.VideoCodecContext:
    """For those packets: it gives one picture for each, at once."""
    context = av.CodecContext.create("h264", "r")
    context.thread_count = 1
    context.flags |= Flags.low_delay
    return context
