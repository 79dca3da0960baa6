"""Takes pictures of a share, and tells a still screen from a stream that has stopped."""

import threading
import time

import numpy as np

from glitchwatch.capture.camera import Shot
from glitchwatch.capture.screen.backends import CaptureDown
from glitchwatch.capture.screen.follow import OutOfView, Settling
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.capture.screen.wayland.picture import Picture
from glitchwatch.capture.screen.wayland.share import Share, ShareEnded
from glitchwatch.capture.screen.wayland.stream import VideoStream
from glitchwatch.core.errors import GlitchwatchError

FIRST_PICTURE_S = 10.0
SETTLE_S = 1.0  # a change of size pauses the stream

_STARTING_S = 2.0
_DAMAGED_S = 4.0
_REOPENINGS = 3  # in a row

# The desktop's pace is not ours. At the same rate, we would take some pictures twice and miss some.
_PICTURES_A_SHOT = 2


class ShareCamera:
    """A desktop sends a picture only when it changes, so a working stream's last is repeated.

    Closing it ends the share.
    """

    def __init__(self, share: Share, fps: float, region: Rect | None = None) -> None:
        self._share, self._fps, self._region = share, fps, region
        self._lock = threading.Lock()  # a soak's launches each have a thread
        self._last: tuple[Picture, Shot] | None = None
        self._missing_since_s: float | None = None
        self._reopenings_left = _REOPENINGS
        self._open_stream()

    def take(self, wanted: bool) -> Shot | None:
        with self._lock:
            self._share.check()
            if (picture := self._stream.picture) is None or not self._stream.is_streaming:
                self._missing_since_s = self._missing_since_s or time.monotonic()
                if (waited_s := time.monotonic() - self._missing_since_s) >= SETTLE_S:
                    self._recover(waited_s)
                raise self._why_no_picture(waited_s)
            self._missing_since_s, self._reopenings_left = None, _REOPENINGS
            if self._last is None or self._last[0] is not picture:
                self._last = picture, self._cut(picture)
            return self._last[1]

    def close(self) -> None:
        self._stream.close()
        self._share.close()

    def _open_stream(self) -> None:
        remote, max_fps = self._share.open_pipewire(), _PICTURES_A_SHOT * self._fps
        self._stream = VideoStream(remote, self._share.node, max_fps)
        self._opened_at_s = time.monotonic()

    def _recover(self, waited_s: float) -> None:
        """After a change of size, sway's portal often goes silent or crashes.

        A share that the user has stopped is not started again: by now the portal has said so.
        """
        stream = self._stream
        if stream.ending and self._last is None:
            raise GlitchwatchError(
                f"No picture came ({stream.ending}). Update PipeWire and the desktop's portal, or"
                " use --hook."
            )
        is_due = bool(self._reopenings_left and (stream.ending or self._is_silent(waited_s)))
        if is_due and (restored := self._share.restored()):
            self._share = restored
        elif stream.ending:
            raise ShareEnded(stream.ending)
        elif not is_due:
            return
        self._reopenings_left -= 1
        stream.close()
        self._open_stream()

    def _is_silent(self, waited_s: float) -> bool:
        has_had_time = time.monotonic() - self._opened_at_s > _STARTING_S
        may_mend = self._stream.damage and waited_s < _DAMAGED_S
        return self._stream.is_streaming and has_had_time and not may_mend

    def _cut(self, picture: Picture) -> Shot:
        pixels, region = picture.pixels, self._region
        if region:
            height, width, _ = pixels.shape
            if not region.is_on([Rect(0, 0, width, height)]):
                raise CaptureDown(
                    f"The region {region} is not all on the shared {self._share.kind}, which is"
                    f" {width}x{height}. On Wayland, --region counts from that one's corner."
                )
            pixels = pixels[region.top : region.bottom, region.left : region.right]
        return Shot(np.ascontiguousarray(pixels), picture.pixel_format)

    def _why_no_picture(self, waited_s: float) -> Exception:
        stream, has_worked = self._stream, self._last is not None
        if waited_s < (SETTLE_S if has_worked else FIRST_PICTURE_S):
            return Settling("waiting for the desktop's picture")
        if stream.damage:
            return CaptureDown(f"{stream.damage}. Update the desktop's portal, or use --hook.")
        if has_worked:
            return OutOfView("the desktop has stopped sending pictures; bring the game into view")
        if stream.is_streaming:
            return CaptureDown(
                f"The desktop sends no picture of the {self._share.kind}. Bring it into view, or"
                " use --choose-again."
            )
        return CaptureDown(
            "PipeWire does not start the stream. Check that its session manager, wireplumber, runs."
            " If it does, the desktop may offer no format that can be read, so use --hook."
        )
