"""Writes frames to an MP4 at their own size and times."""

from fractions import Fraction
from typing import BinaryIO, Self

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from glitchwatch.core.frame import NS_PER_S, Pixels

_TIME_BASE = Fraction(1, 90_000)
_BT709 = 1  # FFmpeg's number
# With B-frames, a long gap near the end gives the file a wrong duration.
_OPTIONS = {"bf": "0", "x264-params": "log=-1"}
_LOSSY = {"preset": "veryfast", "crf": "14"}  # keeps dots of one pixel
_FAST = {"preset": "ultrafast", "crf": "16", "threads": "1"}  # for hours of footage
_LOSSLESS = {"preset": "ultrafast", "crf": "0"}


class VideoWriter:
    def __init__(
        self, file: BinaryIO, size: tuple[int, int], lossless: bool, fast: bool = False
    ) -> None:
        self._container = av.open(file, "w", format="mp4")
        codec = "libx264rgb" if lossless else "libx264"
        stream = self._container.add_stream(
            codec, options=_OPTIONS | (_LOSSLESS if lossless else _FAST if fast else _LOSSY)
        )
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = size
        # 4:2:0 cannot hold an odd side, and cropping would no longer match the masks.
        self._format = "rgb24" if lossless else "yuv444p" if (size[0] | size[1]) % 2 else "yuv420p"
        stream.pix_fmt = self._format
        context = stream.codec_context
        stream.time_base = context.time_base = _TIME_BASE
        if not lossless:
            context.colorspace = context.color_primaries = context.color_trc = _BT709
            context.color_range = ColorRange.MPEG
        self._stream = stream
        self._reformatter = VideoReformatter()
        self._pts = -1
        self._muxed_pts = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._container:
            if failure is None:
                self._encode(None)

    def write(self, pixels: Pixels, time_ns: int) -> None:
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        if self._format != "rgb24":
            frame = self._reformatter.reformat(
                frame,
                format=self._format,
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
        # MP4 refuses two frames with one time.
        self._pts = max(self._pts + 1, round(Fraction(time_ns, NS_PER_S) / _TIME_BASE))
        frame.pts, frame.time_base = self._pts, _TIME_BASE
        self._encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            # Only the last frame's duration is used: it gets that of the frame before it.
            pts = packet.pts or 0
            packet.duration = pts - self._muxed_pts or int(1 / _TIME_BASE / 30)
            self._muxed_pts = pts
            self._container.mux(packet)
