"""Takes pictures of a share, and tells a still screen from a stream that has stopped."""

import time

import numpy as np

from glitchwatch.capture.camera import Shot
from glitchwatch.capture.screen.backends import CaptureDown
from glitchwatch.capture.screen.follow import OutOfView, Settling
from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.capture.screen.wayland.picture import Picture
from glitchwatch.capture.screen.wayland.share import Share, ShareEnded
from glitchwatch.capture.screen.wayland.stream import VideoStream

FIRST_PICTURE_S = 10.0
SETTLE_S = 1.0  # a change of size pauses the stream

# The desktop's pace is not ours. At the same rate, we would take some pictures twice and miss some.
_PICTURES_A_SHOT = 2


class ShareCamera:
    """A desktop sends a picture only when it changes, so a working stream's last is repeated."""

    def __init__(self, share: Share, fps: float, region: Rect | None = None) -> None:
        self._share, self._region = share, region
        self._stream = VideoStream(share.open_pipewire(), share.node, _PICTURES_A_SHOT * fps)
        self._worked_at_s = time.monotonic()
        self._last: tuple[Picture, Shot] | None = None

    def take(self, wanted: bool) -> Shot | None:
        self._share.check()
        if self._stream.ending:
            raise ShareEnded(self._stream.ending)
        if (picture := self._stream.picture) is None:
            raise self._why_no_picture()
        self._worked_at_s = time.monotonic()
        if self._last is None or self._last[0] is not picture:
            self._last = picture, self._cut(picture)
        return self._last[1]

    def close(self) -> None:
        self._stream.close()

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

    def _why_no_picture(self) -> Exception:
        stream, waited_s = self._stream, time.monotonic() - self._worked_at_s
        if waited_s < (SETTLE_S if stream.has_had_picture else FIRST_PICTURE_S):
            return Settling("waiting for the desktop's picture")
        if stream.damage:
            return CaptureDown(f"{stream.damage}. Update the desktop's portal, or use --hook.")
        if stream.has_had_picture:
            return OutOfView("the desktop has paused sharing; bring the game into view")
        if stream.is_streaming:
            return CaptureDown(
                f"The desktop sends no picture of the {self._share.kind}. Bring it into view, or"
                " use --choose-again."
            )
        return CaptureDown(
            "PipeWire does not start the stream. Check that its session manager, wireplumber, runs."
        )
