"""Turns FFmpeg's pictures into RGB."""

import threading
from functools import lru_cache
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from glitchwatch.capture.cards.levels import Levels
from glitchwatch.core.frame import Pixels

HDR_TRANSFERS = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67  # PQ and HLG

_UNTAGGED = 2  # AVCOL_SPC_UNSPECIFIED
_RANGES = {Levels.LIMITED: ColorRange.MPEG, Levels.FULL: ColorRange.JPEG}
# FFmpeg has fast conversions to RGB from planes only, so this way round takes a third of the time.
_PLANAR = {"yuyv422": "yuv422p", "uyvy422": "yuv422p", "nv12": "yuv420p"}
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
        # Players take an untagged HD picture as BT.709; FFmpeg would take it as BT.601.
        is_hd = decoded.width >= 1280 or decoded.height > 576
        matrix = Colorspace.ITU709 if decoded.colorspace == _UNTAGGED and is_hd else None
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
