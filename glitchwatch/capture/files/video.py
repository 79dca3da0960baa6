"""Reads a video as frames: a file, a recording in pieces, an animation or numbered pictures."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Self, cast

import av
import cv2
import numpy as np

from glitchwatch.capture.files.animation import Animation, is_animation
from glitchwatch.capture.files.colours import Converter, planes_of
from glitchwatch.capture.files.decoder import Decoder
from glitchwatch.capture.files.hardware import HardwareContainer
from glitchwatch.capture.files.numbered import NumberedFrames, is_pattern
from glitchwatch.capture.files.unreadable import SIZE_LIMIT, check_file, check_size, unreadable
from glitchwatch.core.frame import NS_PER_S, Frame, Moment, Pixels
from glitchwatch.core.planes import Planes

_MAX_KEYFRAMES = 1000
_KEYFRAME_SPACING = 15  # at least, between two; nearer than this, decoding on is as quick


@dataclass(frozen=True, slots=True)
class _Keyframe:
    """A keyframe that can be found again."""

    sequence: int
    stamp: int


class Video:
    """An open video. Close it, or use it in a `with` block."""

    def __init__(self, path: Path, fps: float | None = None, provider: str = "cpu") -> None:
        """`fps` is the rate of numbered frames. A GPU as the `provider` does the decoding."""
        self._path, self._fps = path, fps
        self._decoder = _open(path, fps, provider)
        self.duration_s = self._decoder.duration_s
        self._converter, self._converting = Converter(), threading.Lock()
        self._keyframes: deque[_Keyframe] = deque(maxlen=_MAX_KEYFRAMES)
        self._is_seekable = self._decoder.is_seekable
        self._last_stamp: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._decoder.close()

    def frames(self, every_ns: int = 0, with_held: bool = False) -> Iterator[Frame]:
        """Its frames, once through. A damaged file gives its sound frames, and then raises.

        A decoder's guesses look like glitches, so damage is skipped up to the next keyframe and
        shows as a gap in `sequence`. With `every_ns`, only the first of each such period is given.
        `with_held` adds, after a period that has none, the frame that was left on show in it.
        """
        clock = _Clock(self._decoder.fps)
        damaged_at_ns, skipping, time_ns = None, False, None
        due_ns = 0
        passed: tuple[av.VideoFrame, int] | None = None
        for sequence, decoded in enumerate(self._decoder.decode()):
            self._note_keyframe(sequence, decoded)
            if decoded is None or decoded.is_corrupt:
                skipping = True
                is_lead_in = time_ns is None and self._decoder.may_start_midway
                if damaged_at_ns is None and not is_lead_in:
                    damaged_at_ns = time_ns or 0
            elif decoded.key_frame or not skipping:
                skipping, time_ns = False, clock.time_ns(decoded.time)
                if passed and time_ns >= due_ns + every_ns:
                    yield Frame(self._picture(passed[0]), due_ns, passed[1])
                passed = (decoded, sequence) if with_held and time_ns < due_ns else None
                if time_ns >= due_ns:
                    due_ns = (time_ns // every_ns + 1) * every_ns if every_ns else 0
                    yield Frame(self._picture(decoded), time_ns, sequence)
        self._check_ending(time_ns, damaged_at_ns)

    def _note_keyframe(self, sequence: int, decoded: av.VideoFrame | None) -> None:
        """After damage or a timestamp out of order, frames can only be counted from the start."""
        stamp = None if decoded is None or decoded.is_corrupt else decoded.pts
        before, self._last_stamp = self._last_stamp, stamp
        if stamp is None or (before is not None and stamp <= before):
            self._is_seekable = False
        elif decoded and decoded.key_frame:
            last = self._keyframes[-1].sequence if self._keyframes else 0
            if sequence - last >= _KEYFRAME_SPACING:
                self._keyframes.append(_Keyframe(sequence, stamp))

    def _keyframe_for(self, sequence: int) -> _Keyframe | None:
        known = self._keyframes.copy() if self._is_seekable else ()  # another thread may be adding
        return next((each for each in reversed(known) if each.sequence <= sequence), None)

    def _picture(self, decoded: av.VideoFrame) -> Pixels | Planes:
        width = max(1, round(decoded.width * self._decoder.pixel_aspect))
        check_size(self._path, max(width, decoded.width), decoded.height)
        convert = partial(self._to_rgb, decoded, width)
        is_as_shown = width == decoded.width and not decoded.rotation
        return (is_as_shown and planes_of(decoded, convert)) or convert()

    def _to_rgb(self, decoded: av.VideoFrame, width: int) -> Pixels:
        try:
            with self._converting:
                pixels = self._converter.to_rgb(decoded)
        except av.FFmpegError as error:
            cause = f"its {decoded.format.name} colours cannot be converted ({error.strerror})."
            raise unreadable(self._path, cause) from None
        if width != decoded.width:
            pixels = cast(Pixels, cv2.resize(pixels, (width, decoded.height)))
        upright = np.rot90(pixels, round(decoded.rotation / 90))
        return cast(Pixels, np.ascontiguousarray(upright))

    def _check_ending(self, last_ns: int | None, damaged_at_ns: int | None) -> None:
        if not isinstance(self._decoder, NumberedFrames):
            check_file(self._path)  # a drive that has gone looks like the end of the file
        if self._decoder.fault:
            cause = self._decoder.fault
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
        keyframe = self._original._keyframe_for(moment.sequence)
        is_far = keyframe is not None and keyframe.sequence > self._next + _KEYFRAME_SPACING
        if self._video is None or moment.sequence < self._next or is_far:
            self._start_at(keyframe)
        assert self._video
        decoded = next(islice(self._pictures, moment.sequence - self._next, None), None)
        self._next = moment.sequence + 1
        if decoded is None:
            raise unreadable(self._original._path, "it changed while it was being read.")
        return Frame(self._video._picture(decoded), moment.time_ns, moment.sequence)

    def close(self) -> None:
        video, self._video, self._pictures = self._video, None, iter(())
        if video:
            video.close()

    def _start_at(self, keyframe: _Keyframe | None) -> None:
        self.close()
        self._video = video = Video(self._original._path, self._original._fps)
        self._pictures, self._next = video._decoder.decode(), 0
        if keyframe is None:
            return
        with suppress(av.FFmpegError):
            video._decoder.seek(keyframe.stamp)
            for first in filter(None, self._pictures):
                if first.pts == keyframe.stamp:
                    self._pictures, self._next = chain([first], self._pictures), keyframe.sequence
                    return
                if first.pts is None or first.pts > keyframe.stamp:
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


def _open(path: Path, fps: float | None, provider: str) -> Decoder:
    if is_pattern(path):
        return NumberedFrames(path, fps)
    check_file(path)
    return Animation(path) if is_animation(path) else HardwareContainer(path, provider)
