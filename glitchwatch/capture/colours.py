"""Turns FFmpeg's pictures into RGB."""

from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from glitchwatch.capture.levels import Levels
from glitchwatch.core.frame import Pixels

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
