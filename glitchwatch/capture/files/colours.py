"""Turns FFmpeg's pictures into RGB, or into planes that can be when they are needed."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache
from typing import cast

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from glitchwatch.capture.cards.levels import Levels
from glitchwatch.core.frame import Pixels
from glitchwatch.core.planes import Planes

HDR_TRANSFERS = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67  # PQ and HLG

_UNTAGGED = 2  # AVCOL_SPC_UNSPECIFIED
_RANGES = {Levels.LIMITED: ColorRange.MPEG, Levels.FULL: ColorRange.JPEG}
# FFmpeg has fast conversions to RGB from planes only, so this way round takes a third of the time.
_PLANAR = {"yuyv422": "yuv422p", "uyvy422": "yuv422p", "nv12": "yuv420p"}
_PLAIN_FORMATS = "yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12"
# The shares of red and of blue in luma, by FFmpeg's number for a colour space.
_BT709, _BT601 = (0.2126, 0.0722), (0.299, 0.114)
_LUMA_SHARES = {1: _BT709, 5: _BT601, 6: _BT601}
_STRETCH = ((np.arange(256) - 16) * 255 / 219).round().clip(0, 255).astype(np.uint8)


class Converter:
    """Keep one, since setting it up costs more than a frame."""

    def __init__(self, levels: Levels = Levels.AUTO) -> None:
        self._levels = levels
        self._unpacker, self._reformatter = VideoReformatter(), VideoReformatter()

    def to_rgb(self, decoded: av.VideoFrame) -> Pixels:
        """Its rows may be padded. Raises av.FFmpegError."""
        if decoded.color_trc in HDR_TRANSFERS:
            return tone_mapped(decoded)
        matrix = Colorspace.ITU709 if decoded.colorspace == _UNTAGGED and _is_hd(decoded) else None
        span = _RANGES.get(self._levels, decoded.color_range)
        always_full = decoded.format.is_rgb or decoded.format.name.startswith("yuvj")
        if planar := _PLANAR.get(decoded.format.name):
            decoded = self._unpacker.reformat(
                decoded, format=planar, src_color_range=span, dst_color_range=span, threads=1
            )
        pixels = self._reformatter.reformat(
            decoded,
            format="rgb24",
            src_colorspace=matrix,
            src_color_range=ColorRange.JPEG if always_full else span,
            threads=1,
        ).to_ndarray()
        if always_full and self._levels is Levels.LIMITED:
            return cast(Pixels, cv2.LUT(pixels, _STRETCH))
        return cast(Pixels, pixels)


def planes_of(decoded: av.VideoFrame, convert: Callable[[], Pixels]) -> Planes | None:
    """None unless it is 8-bit video of a usual colour space. They share its memory."""
    untagged = {_UNTAGGED: _BT709 if _is_hd(decoded) else _BT601}
    shares, name = (_LUMA_SHARES | untagged).get(decoded.colorspace), decoded.format.name
    is_plain = name in _PLAIN_FORMATS and decoded.color_trc not in HDR_TRANSFERS
    if not (shares and is_plain and all(plane.line_size > 0 for plane in decoded.planes)):
        return None
    luma, *chroma = decoded.planes
    is_full = name.startswith("yuvj") or decoded.color_range == ColorRange.JPEG
    arrays = tuple(_array(plane, channels=2 // len(chroma)) for plane in chroma)
    return Planes(_array(luma, 1)[..., 0], arrays, _matrix(*shares, is_full), convert)


def _is_hd(decoded: av.VideoFrame) -> bool:
    """Players take an untagged HD picture as BT.709, where FFmpeg would take it as BT.601."""
    return decoded.width >= 1280 or decoded.height > 576


def _array(plane: VideoPlane, channels: int) -> Pixels:
    shape, strides = (plane.height, plane.width, channels), (plane.line_size, channels, 1)
    return np.ndarray(shape, np.uint8, cast(bytes, plane), strides=strides)


@cache
def _matrix(red: float, blue: float, is_full: bool) -> NDArray[np.float32]:
    from_v, from_u, green = 2 * (1 - red), 2 * (1 - blue), 1 - red - blue
    rows = [[1, 0, from_v], [1, -blue * from_u / green, -red * from_v / green], [1, from_u, 0]]
    gains = np.array(rows) * (1 if is_full else 255 / np.array([219, 224, 224]))
    black = 0 if is_full else 16, 128, 128
    return np.column_stack([gains, -gains @ black]).astype(np.float32)


def tone_mapped(decoded: av.VideoFrame) -> Pixels:
    """HDR's reference white of 203 nits becomes white, so that colours are as in SDR play.

    Its rows may be padded. Raises av.FFmpegError.
    """
    if decoded.color_primaries == ColorPrimaries.UNSPECIFIED:
        decoded.color_primaries = ColorPrimaries.BT2020
    tags = decoded.color_trc, decoded.color_primaries, decoded.colorspace, decoded.color_range
    reformatter, lock = _tone_mapper(decoded.width, decoded.height, decoded.format.name, tags)
    with lock:
        mapped = reformatter.reformat(
            decoded,
            format="rgb24",
            src_colorspace=Colorspace.BT2020 if decoded.colorspace == _UNTAGGED else None,
            dst_color_trc=ColorTrc.BT709,
            dst_color_primaries=ColorPrimaries.BT709,
        )
    return cast(Pixels, mapped.to_ndarray())


@lru_cache(maxsize=4)
def _tone_mapper(*_: object) -> tuple[VideoReformatter, threading.Lock]:
    """One for each sort of picture, since FFmpeg takes seconds to work out its colour table."""
    return VideoReformatter(), threading.Lock()
