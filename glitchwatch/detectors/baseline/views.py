"""What a baseline keeps of a run: two small pictures a second, and where each was taken."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from glitchwatch.core.frame import NS_PER_S, Frame, Pixels
from glitchwatch.core.state import State, level_of, state_in
from glitchwatch.motion.view import View

PERIOD_NS = NS_PER_S // 2
THUMBNAIL = 32, 18
FARTHEST = 1e15  # of a camera's numbers

_PIXELS = 512 * 288
_MAX_BYTES = 24_000  # of a video's picture, so that an hour fits in 200 MB
_QUALITIES = 85, 70, 50, 30, 15, 5
_SCREENSHOT_QUALITY = 92
_UNCHANGED = 3  # levels of 255, in the thumbnail
_LONGEST_GAP_NS = 5 * NS_PER_S
_MAX_CAMERA_NUMBERS = 16


@dataclass(frozen=True, slots=True, eq=False)
class KeptView:
    time_ns: int
    level: str | None
    camera: tuple[float, ...]
    thumbnail: Pixels
    jpeg: bytes

    @classmethod
    def of(cls, frame: Frame, is_screenshot: bool = False) -> Self:
        bgr = cv2.cvtColor(shrunk(frame), cv2.COLOR_RGB2BGR)
        for quality in (_SCREENSHOT_QUALITY,) if is_screenshot else _QUALITIES:
            options = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1
            jpeg = cv2.imencode(".jpg", bgr, options)[1]
            if len(jpeg) <= _MAX_BYTES:
                break
        place = level_of(frame.context), camera_of(frame.context)
        return cls(frame.time_ns, *place, thumbnail_of(View.of(frame)), jpeg.tobytes())


class ViewPicker:
    """Says which frames of one stream are worth keeping."""

    def __init__(self) -> None:
        self._due_ns = 0
        self._last: tuple[int, Pixels] | None = None

    def wants(self, frame: Frame) -> bool:
        if frame.time_ns < self._due_ns or not is_comparable(view := View.of(frame)):
            return False
        self._due_ns = (frame.time_ns // PERIOD_NS + 1) * PERIOD_NS
        thumbnail = thumbnail_of(view)
        if self._last:
            last_ns, last = self._last
            is_same = cv2.norm(thumbnail, last, cv2.NORM_INF) <= _UNCHANGED
            if is_same and frame.time_ns - last_ns < _LONGEST_GAP_NS:
                return False
        self._last = frame.time_ns, thumbnail
        return True


def is_comparable(view: View) -> bool:
    """A black screen has its own detector, and a loading screen may show anything."""
    return not view.is_black and state_in(view.frame.context) is not State.LOADING


def thumbnail_of(view: View) -> Pixels:
    return np.asarray(cv2.resize(view.colour, THUMBNAIL, interpolation=cv2.INTER_AREA), np.uint8)


def shrunk(frame: Frame) -> Pixels:
    """In the frame's own shape, and no larger than it."""
    scale = min(1.0, math.sqrt(_PIXELS / math.prod(frame.size)))
    width, height = (max(1, round(side * scale)) for side in frame.size)
    if scale < 0.5:
        return frame.thumbnail(width, height)
    return np.asarray(
        cv2.resize(frame.rgb(), (width, height), None, 0, 0, cv2.INTER_AREA), np.uint8
    )


def camera_of(context: Mapping[str, Any]) -> tuple[float, ...]:
    """Its position and rotation, however they are nested. Empty if any is not finite."""
    numbers = _numbers([context.get("camera"), context.get("camera_rotation")])
    is_usable = len(numbers) <= _MAX_CAMERA_NUMBERS and all(abs(n) < FARTHEST for n in numbers)
    return tuple(map(float, numbers)) if is_usable else ()


def _numbers(value: Any) -> list[float]:
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        return [number for each in value for number in _numbers(each)]
    return [value] if isinstance(value, int | float) else []
