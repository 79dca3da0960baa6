"""Decodes a video file, or the pieces of one, with FFmpeg."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.stream import VideoStream

from glitchwatch.capture.files.joined import Joined
from glitchwatch.capture.files.playlist import is_playlist, read_playlist
from glitchwatch.capture.files.unreadable import MAX_PIXELS, check_size, unreadable

_OPEN_OPTIONS = {
    # Only formats that are whole in themselves: others lead FFmpeg to more files, or the network.
    "format_whitelist": "mov,matroska,mpegts,avi,flv,live_flv,asf,ogg,mpeg,mxf,nut,ivf,"
    "yuv4mpegpipe,h264,hevc",
    "protocol_whitelist": "file",
}
_SIZE_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
# PyAV 18 refuses a file whose tags are not UTF-8, unless told otherwise. 19 takes any.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_INTERRUPTED = "Was its recording or copying interrupted?"
_INDEXED = "mov", "matroska"  # seeking in the others is guesswork
_SLACK_S, _SLACK_FRAMES = 0.2, 3  # by which muxers overstate a length
_PLAYLIST_SLACK_S = 0.5  # its length may be that of its sound
_MAX_STRETCH = 4  # a pixel of any other shape is a wrong tag


class Container:
    def __init__(self, path: Path, hwaccel: HWAccel | None = None, is_rough: bool = False) -> None:
        """`hwaccel` hides damage, and `is_rough` spoils pictures. `HardwareContainer` uses both."""
        playlist = read_playlist(path) if is_playlist(path) else None
        with ExitStack() as stack:
            joined = stack.enter_context(Joined(playlist.pieces)) if playlist else None
            self._container = stack.enter_context(_open(path, joined, hwaccel))
            self._stream = stream = _choose_stream(path, self._container)
            self.close = stack.pop_all().close
        if hwaccel:
            stream.codec_context.thread_count = 1  # each thread would hold pictures on the card
        if is_rough:
            stream.codec_context.options |= {"skip_loop_filter": "all"}
        self.fps = float(stream.guessed_rate or 30)
        aspect = float(stream.sample_aspect_ratio or 1)
        self.pixel_aspect = aspect if 1 / _MAX_STRETCH <= aspect <= _MAX_STRETCH else 1.0
        self.is_seekable = self._container.format.name.startswith(_INDEXED)
        # Such a stream may be cut and joined anywhere, and so states no length.
        self.may_start_midway = bool(Flags(self._container.format.flags) & Flags.ts_discont)
        # FFmpeg withholds the length of a WMV whose size is not the stated one.
        self._has_lost_length = self._container.format.name == "asf" and not stream.duration
        self.fault = playlist.fault if playlist else None
        self._start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        self._end_s = self._stated_end_s()
        self.duration_s = self._end_s - self._start_s if self._end_s > self._start_s else None
        if self.may_start_midway:
            self._end_s = 0.0
        if playlist and playlist.duration_s:
            self._end_s = max(self._end_s, playlist.duration_s - _PLAYLIST_SLACK_S)

    def decode(self) -> Iterator[av.VideoFrame | None]:
        reached_s, is_torn = 0.0, False
        try:
            for packet in self._container.demux():
                if packet.size:
                    reached_s = max(reached_s, _end_s(packet))
                    # FFmpeg gives the start of a packet that the file's end cut through.
                    is_torn = packet.is_corrupt and not self.may_start_midway
                if packet.stream is self._stream:
                    yield from [None] if packet.size and is_torn else self._frames_in(packet)
        except av.FFmpegError:
            yield None
        is_torn |= self._has_lost_length
        if is_torn or reached_s < self._end_s - max(_SLACK_S, _SLACK_FRAMES / self.fps):
            length_s = max(0.0, reached_s - self._start_s)
            self.fault = self.fault or f"it is cut short after {length_s:.1f} s. {_INTERRUPTED}"

    def seek(self, stamp: int) -> None:
        self._container.seek(stamp, stream=self._stream)

    def _frames_in(self, packet: Any) -> list[av.VideoFrame | None]:
        try:
            return [*self._stream.decode(packet)]
        except av.FFmpegError:
            return [None]

    def _stated_end_s(self) -> float:
        stream = self._stream
        if self._container.format.name == "avi":  # FFmpeg shortens its duration to fit the file
            return float(stream.frames * (stream.time_base or 0))
        if stream.duration and stream.time_base:
            return self._start_s + float(stream.duration * stream.time_base)
        return (self._container.duration or 0) / av.time_base  # it counts from timestamp 0


def _end_s(packet: Any) -> float:
    # One packet of timecode, which comes first, spans the whole recording.
    length = 0 if packet.stream.type == "data" else packet.duration or 0
    return float(((packet.pts or packet.dts or 0) + length) * (packet.time_base or 0))


def open_file(
    source: Path | Joined, hwaccel: HWAccel | None = None, /, **options: str
) -> InputContainer:
    """Raises av.FFmpegError."""
    container: InputContainer = av.open(
        f"file:{source.absolute()}" if isinstance(source, Path) else source,
        "r",
        container_options=_OPEN_OPTIONS | options,
        options=_SIZE_OPTIONS,
        hwaccel=hwaccel,
        **_ANY_TAGS,
    )
    return container


def _open(path: Path, joined: Joined | None, hwaccel: HWAccel | None) -> InputContainer:
    try:
        return open_file(joined or path, hwaccel)
    except av.FFmpegError:
        cause = (
            "it is not a video of a known format, or it is damaged or cut short. If a player shows "
            "it, convert it to MP4. If it is one piece of a recording, scan its .mpd or .m3u8 file."
        )
        raise unreadable(path, cause) from None


def _choose_stream(path: Path, container: InputContainer) -> VideoStream:
    videos = [
        one for one in container.streams.video if not one.disposition & Disposition.attached_pic
    ]
    if not videos:
        raise unreadable(path, "it holds no video.")
    stream = videos[0]
    if not stream.codec_context:
        raise unreadable(path, "its codec is unknown. Convert it to H.264.")
    check_size(path, stream.width, stream.height)
    stream.codec_context.options = dict(_SIZE_OPTIONS)
    stream.thread_type = "AUTO"
    return stream
