"""A part of the picture that cannot settle between two looks."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias, cast

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Mask, Region, flat, shrunk
from glitchwatch.glitchify.dice import Dice
from glitchwatch.glitchify.temporal.episode import Shown, Spoiler
from glitchwatch.glitchify.temporal.history import History
from glitchwatch.glitchify.temporal.wrong_frames import filled

_LEAST_AREA = 0.01
_TRACKING_PX = 320
_TRACKED_POINTS = 30

_Look: TypeAlias = Callable[[Pixels], Pixels]
"""From what a region's box holds, to what it wrongly shows."""


def flicker(canvas: Canvas, dice: Dice, _history: History) -> tuple[str, Spoiler]:
    form = dice.weighted(
        {"z_fighting": 4, "lighting": 2, "black": 1.5, "texture": 1.5, "screen": 1}
    )
    if form == "screen":
        region = regions.screen_part(canvas, dice, whole=0.6)
    else:
        region = regions.scene_part(canvas, dice)
    look = _look(form, canvas, dice, region)
    follower = Follower(canvas.source, region)
    shards = _shards(canvas, dice, region.size) if form == "z_fighting" else None
    rhythm = itertools.cycle([True]) if shards and dice.chance(0.5) else _rhythm(dice)

    def spoil(picture: Pixels) -> Shown | None:
        place = region if form == "screen" else follower.follow(picture)
        if not next(rhythm):
            return None
        if shards:
            place = regions.narrowed(place, next(shards))
        return filled(picture, place, look(picture[place.window]), _LEAST_AREA)

    return form, spoil


def _rhythm(dice: Dice) -> Iterator[bool]:
    """Wrong for a frame or three and then right, evenly or at random."""
    longest, even = dice.weighted({1: 5, 2: 3, 3: 1}), dice.chance(0.5)
    for wrong in itertools.cycle([True, False]):
        yield from [wrong] * (longest if even else dice.whole(1, max(2, longest)))


def _look(form: str, canvas: Canvas, dice: Dice, region: Region) -> _Look:
    if form in ("lighting", "screen"):  # a shadow, a light or the exposure comes and goes
        gain = dice.graded(0.6, 0.25) if dice.chance(0.65) else dice.graded(1.6, 2.6)
        return lambda part: cast(Pixels, cv2.convertScaleAbs(part, alpha=gain))
    if form == "black":
        return np.zeros_like
    # The rival surface: another piece of this scene, under a colour of its own.
    width, height = region.size
    left, top = dice.whole(0, canvas.width - width), dice.whole(0, canvas.height - height)
    piece = cv2.flip(canvas.source[top : top + height, left : left + width], -1)
    colour = canvas.colour_at(canvas.point(dice)) * dice.between(0.4, 1.7)
    tint = flat(tuple(np.minimum(colour, 255)), region.size)
    share = dice.between(0.3, 0.8)
    rival = cast(Pixels, cv2.addWeighted(piece, 1 - share, tint, share, 0))
    return lambda _part: rival


def _shards(canvas: Canvas, dice: Dice, size: tuple[int, int]) -> Iterator[Mask]:
    """Where the rival wins the depth test: saw-edged stripes, which jump with every frame."""
    x, y = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    angle = dice.one_of(math.pi / 2, dice.angle(), dice.angle())
    period, tooth = canvas.px(dice.spread(10, 110)), canvas.px(dice.spread(12, 90))
    perspective = 1 + dice.between(0, 1.5) * (1 - y / size[1])
    while True:
        turn, stripe = angle + dice.between(-0.25, 0.25), period * dice.spread(0.6, 1.6)
        across = x * math.cos(turn) + y * math.sin(turn)
        along = (y * math.cos(turn) - x * math.sin(turn)) / tooth
        depth = across * perspective / stripe + (along - np.floor(along)) * 0.5 + dice.between(0, 1)
        yield (depth - np.floor(depth) < dice.between(0.3, 0.7)).astype(np.uint8) * np.uint8(255)


class Follower:
    """Carries a region along with the scene under it, as far as the picture's edge."""

    def __init__(self, picture: Pixels, region: Region) -> None:
        self._grey, self._mask = _small_grey(picture), region.mask
        self._corner = np.array([region.left, region.top], float)
        self._furthest = np.subtract(picture.shape[1::-1], region.size)
        self._zoom = self._grey.shape[1] / picture.shape[1]
        inside = np.argwhere(region.mask)[:, ::-1]
        self._points = inside[:: max(1, len(inside) // _TRACKED_POINTS)]

    def follow(self, picture: Pixels) -> Region:
        before, self._grey = self._grey, _small_grey(picture)
        points = ((self._points + self._corner) * self._zoom).astype(np.float32)
        if len(points):
            moved, found, _ = cv2.calcOpticalFlowPyrLK(before, self._grey, points, points.copy())
            if found.any():
                shift = np.median((moved - points)[found.ravel() > 0], axis=0) / self._zoom
                self._corner = np.clip(self._corner + shift, 0, self._furthest)
        return Region(round(self._corner[0]), round(self._corner[1]), self._mask)


def _small_grey(picture: Pixels) -> Mask:
    return cast(Mask, cv2.cvtColor(shrunk(picture, _TRACKING_PX), cv2.COLOR_RGB2GRAY))
