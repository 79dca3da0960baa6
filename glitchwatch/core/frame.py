"""One picture of a stream, with its time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Self, TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.planes import Planes

Pixels: TypeAlias = NDArray[np.uint8]
"""Rows x columns x channels, top row first. RGB unless a ChannelOrder comes with it."""

NS_PER_S = 1_000_000_000


class ChannelOrder(Enum):
    RGB = "rgb"
    BGR = "bgr"
    RGBA = "rgba"
    BGRA = "bgra"


_TO_RGB = {
    ChannelOrder.BGR: cv2.COLOR_BGR2RGB,
    ChannelOrder.RGBA: cv2.COLOR_RGBA2RGB,
    ChannelOrder.BGRA: cv2.COLOR_BGRA2RGB,
}


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """The picture stays as the source gave it, since most frames never need converting."""

    picture: Pixels | Planes
    time_ns: int  # since the stream's first frame, by the source's clock; never decreases
    sequence: int  # the source's own number, so a gap means dropped frames
    order: ChannelOrder = ChannelOrder.RGB
    context: Mapping[str, Any] = field(default_factory=dict)  # what the engine last declared

    @property
    def pixels(self) -> Pixels:
        """In its `order`."""
        return self.picture.rgb if isinstance(self.picture, Planes) else self.picture

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.picture.shape[1], self.picture.shape[0]

    @property
    def time_s(self) -> float:
        return self.time_ns / NS_PER_S

    def rgb(self) -> Pixels:
        """The whole picture. It may share memory with the frame: copy before writing to it."""
        return _to_rgb(self.pixels, self.order)

    def sampled(self, width: int, height: int) -> Pixels:
        """A small RGB copy in which each pixel is a blend of only four."""
        small = cv2.resize(self.pixels, (width, height), interpolation=cv2.INTER_LINEAR)
        return _to_rgb(cast(Pixels, small), self.order)

    def roughly_sampled(self, width: int, height: int) -> Pixels:
        """The same within a level or two, without converting a video's planes."""
        if isinstance(self.picture, Planes):
            return cast(Pixels, self.picture.sampled(width, height))
        return self.sampled(width, height)

    def columns(self, count: int, row_step: int) -> Pixels:
        """A grey copy of evenly spread columns, with no blending."""
        picture = self.picture
        rows = (picture.luma if isinstance(picture, Planes) else picture)[::row_step]
        picked: Any = cv2.resize(rows, (count, len(rows)), interpolation=cv2.INTER_NEAREST)
        if isinstance(picture, Planes):
            return cast(Pixels, picture.as_grey(picked))
        return cast(Pixels, cv2.cvtColor(_to_rgb(picked, self.order), cv2.COLOR_RGB2GRAY))

    def thumbnail(self, width: int, height: int) -> Pixels:
        """A small RGB copy, at a fraction of the cost of averaging every pixel."""
        sampled = self.sampled(width * 2, height * 2)
        return cast(Pixels, cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA))


@dataclass(frozen=True, slots=True)
class Moment:
    """Names a frame without holding its pixels."""

    time_ns: int
    sequence: int

    @classmethod
    def of(cls, frame: Frame) -> Self:
        return cls(frame.time_ns, frame.sequence)


def is_brief(first: Moment, after: Moment) -> bool:
    """One or two frames of the game, which at a high rate of capture are several."""
    is_few = after.sequence - first.sequence <= 2
    return after.time_ns - first.time_ns <= (NS_PER_S // 4 if is_few else 11 * NS_PER_S // 100)


def _to_rgb(pixels: Pixels, order: ChannelOrder) -> Pixels:
    if order is ChannelOrder.RGB:
        return pixels
    return cast(Pixels, cv2.cvtColor(pixels, _TO_RGB[order]))
