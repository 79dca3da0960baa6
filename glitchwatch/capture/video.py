"""Reads a video file as frames."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from glitchwatch.capture.colours import Converter
from glitchwatch.capture.truncation import is_cut_short
from glitchwatch.capture.unreadable import (
    MAX_PIXELS,
    SIZE_LIMIT,
    check_file,
    check_size,
    unreadable,
)
from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.core.incident import Moment

_OPEN_OPTIONS = {
    # No playlists or picture sequences: they would lead FFmpeg to other files, or to the network.
    "format_whitelist": "mov,matroska,mpegts,avi,flv,asf",
    "protocol_whitelist": "file",
}
_SIZE_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
# PyAV 18 refuses a file whose tags are not UTF-8, unless told otherwise. 19 takes any.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_CUT_SHORT = "Was its recording or copying interrupted?"
_INDEXED = "mov", "matroska"  # seeking in the others is guesswork
_MOST_LANDMARKS = 1000
_LANDMARK_FRAMES = 15  # at least, between two; nearer than this, decoding on is as quick


@dataclass(frozen=True, slots=True)
class _Landmark:
    """A keyframe that can be found again."""

    sequence: int
    stamp: int


class Video:
    """An open video file. Close it, or use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._container = _open(path)
        try:
            self._stream = _choose_stream(path, self._container)
        except BaseException:
            self.close()
            raise
        self.duration_s: float | None = _duration_s(self._container, self._stream)
        self._converter = Converter()
        self._landmarks: deque[_Landmark] = deque(maxlen=_MOST_LANDMARKS)
        self._is_seekable = self._container.format.name.startswith(_INDEXED)
        self._last_stamp: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._container.close()

    def frames(self, every_ns: int = 0) -> Iterator[Frame]:
        """RGB frames, once through. A damaged file gives its sound frames, and then raises.

        A decoder's guesses look like glitches, so damage is skipped up to the next keyframe and
        shows as a gap in `sequence`. With `every_ns`, only the first of each such period is given.
        """
        clock = _Clock(float(self._stream.guessed_rate or 30))
        damaged_at_ns, skipping, time_ns = None, False, None
        due_ns = 0
        for sequence, decoded in enumerate(self._decode()):
            self._note_landmark(sequence, decoded)
            if decoded is None or decoded.is_corrupt:
                skipping = True
                # A transport stream may start between keyframes, which is no damage.
                if damaged_at_ns is None and (time_ns is not None or not self._is_broadcast()):
                    damaged_at_ns = time_ns or 0
            elif decoded.key_frame or not skipping:
                skipping, time_ns = False, clock.time_ns(decoded.time)
                if time_ns >= due_ns:
                    due_ns = (time_ns // every_ns + 1) * every_ns if every_ns else 0
                    yield Frame(self._to_rgb(decoded), time_ns, sequence)
        self._check_ending(time_ns, damaged_at_ns)

    def _note_landmark(self, sequence: int, decoded: av.VideoFrame | None) -> None:
        """After damage or a timestamp out of order, frames can only be counted from the start."""
        stamp = None if decoded is None or decoded.is_corrupt else decoded.pts
        before, self._last_stamp = self._last_stamp, stamp
        if stamp is None or (before is not None and stamp <= before):
            self._is_seekable = False
        elif decoded and decoded.key_frame:
            last = self._landmarks[-1].sequence if self._landmarks else 0
            if sequence - last >= _LANDMARK_FRAMES:
                self._landmarks.append(_Landmark(sequence, stamp))

    def _landmark_for(self, sequence: int) -> _Landmark | None:
        known = self._landmarks.copy() if self._is_seekable else ()  # another thread may be adding
        return next((each for each in reversed(known) if each.sequence <= sequence), None)

    def _is_broadcast(self) -> bool:
        return self._container.format.name == "mpegts"

    def _decode(self) -> Iterator[av.VideoFrame | None]:
        """None stands for a frame that could not be decoded."""
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    yield None
        except av.FFmpegError:
            yield None

    def _to_rgb(self, decoded: av.VideoFrame) -> Pixels:
        check_size(self._path, decoded.width, decoded.height)
        try:
            pixels = self._converter.to_rgb(decoded)
        except av.FFmpegError as error:
            cause = f"its {decoded.format.name} colours cannot be converted ({error.strerror})."
            raise unreadable(self._path, cause) from None
        upright = np.rot90(pixels, round(decoded.rotation / 90))
        return cast(Pixels, np.ascontiguousarray(upright))

    def _check_ending(self, last_ns: int | None, damaged_at_ns: int | None) -> None:
        check_file(self._path)
        if is_cut_short(self._path):
            cause = f"the file is cut short after {(last_ns or 0) / NS_PER_S:.1f} s. {_CUT_SHORT}"
        elif last_ns is None:
            # A decoder gives one error for both, if the file understates its size.
            cause = f"none of its frames can be decoded, being damaged or too large. {SIZE_LIMIT}"
        elif damaged_at_ns is not None:
            cause = f"the video is damaged at {damaged_at_ns / NS_PER_S:.1f} s; the rest was read."
        else:
            return
        raise unreadable(self._path, cause)


class Rereader:
    """Gives again any frame that a Video has given, without disturbing it. Close it."""

    def __init__(self, original: Video) -> None:
        self._original = original
        self._video: Video | None = None
        self._pictures: Iterator[av.VideoFrame | None] = iter(())
        self._next = 0

    def frame(self, moment: Moment) -> Frame:
        """Quickest in order."""
        landmark = self._original._landmark_for(moment.sequence)
        is_far = landmark is not None and landmark.sequence > self._next + _LANDMARK_FRAMES
        if self._video is None or moment.sequence < self._next or is_far:
            self._start_at(landmark)
        assert self._video
        decoded = next(islice(self._pictures, moment.sequence - self._next, None), None)
        self._next = moment.sequence + 1
        if decoded is None:
            raise unreadable(self._original._path, "it changed while it was being read.")
        return Frame(self._video._to_rgb(decoded), moment.time_ns, moment.sequence)

    def close(self) -> None:
        video, self._video, self._pictures = self._video, None, iter(())
        if video:
            video.close()

    def _start_at(self, landmark: _Landmark | None) -> None:
        self.close()
        self._video = video = Video(self._original._path)
        self._pictures, self._next = video._decode(), 0
        if landmark is None:
            return
        with suppress(av.FFmpegError):
            video._container.seek(landmark.stamp, stream=video._stream)
            for first in filter(None, self._pictures):
                if first.pts == landmark.stamp:
                    self._pictures, self._next = chain([first], self._pictures), landmark.sequence
                    return
                if first.pts is None or first.pts > landmark.stamp:
                    break
        self._original._is_seekable = False
        self._start_at(None)


class _Clock:
    """Time since the first frame, from timestamps that may be missing, repeat or start again."""

    def __init__(self, nominal_fps: float) -> None:
        self._period_s = 1 / nominal_fps
        self._origin_s: float | None = None
        self._now_s = -self._period_s

    def time_ns(self, stamp_s: float | None) -> int:
        if stamp_s is None:
            self._now_s += self._period_s
        else:
            # A step back of over a second is two recordings joined end to end.
            if self._origin_s is None or stamp_s - self._origin_s < self._now_s - 1:
                self._origin_s = stamp_s - (self._now_s + self._period_s)
            self._now_s = max(self._now_s, stamp_s - self._origin_s)
        return round(self._now_s * NS_PER_S)


def _open(path: Path) -> InputContainer:
    check_file(path)
    try:
        return av.open(
            f"file:{path.absolute()}",
            container_options=_OPEN_OPTIONS,
            options=_SIZE_OPTIONS,
            **_ANY_TAGS,
        )
    except av.FFmpegError:
        if is_cut_short(path):
            raise unreadable(path, f"the file is cut short. {_CUT_SHORT}") from None
        cause = "it is not an MP4, MOV, MKV, WebM, TS, AVI, FLV or WMV video, or it is damaged."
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


def _duration_s(container: InputContainer, stream: VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if not container.duration:
        return None
    # Matroska's duration counts from timestamp 0, not from the first frame.
    start = (container.start_time or 0) if "matroska" in container.format.name else 0
    return (container.duration - (start if start < container.duration else 0)) / av.time_base
