"""What the agent takes pictures with: a part of the screen here, or a card in cards/camera.py."""

from dataclasses import dataclass
from typing import Protocol

from glitchwatch.capture.screen.backends import Screen
from glitchwatch.capture.screen.follow import Settling
from glitchwatch.capture.source import Locator
from glitchwatch.core.frame import Pixels
from glitchwatch.sdk import PixelFormat


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    pixels: Pixels
    pixel_format: PixelFormat
    time_ns: int | None = None  # by the source's own clock, if it has one


class Camera(Protocol):
    def take(self, wanted: bool) -> Shot | None:
        """None with no new picture. Raises OutOfView or CaptureDown, and may block for ever."""


@dataclass(frozen=True, slots=True)
class ScreenCamera:
    screen: Screen
    locate: Locator

    def take(self, wanted: bool) -> Shot | None:
        monitors = self.screen.monitors()
        area = self.locate(monitors)
        pixels = self.screen.grab(area)
        # The window may have gone during the grab, leaving a picture of what was behind it.
        if self.locate(monitors) != area:
            raise Settling("the window is moving")
        return None if pixels is None else Shot(pixels, PixelFormat.BGRA)
