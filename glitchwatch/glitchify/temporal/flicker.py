"""A part of the picture that alternates between right and wrong."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias, cast

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Mask, Region, flat, shrunk
from glitchwatch.glitchify.randomness import RandomSource
from glitchwatch.glitchify.temporal.episode import Effect, GlitchedFrame
from glitchwatch.glitchify.temporal.history import History
from glitchwatch.glitchify.temporal.wrong_frames import filled

_MIN_AREA = 0.01
_TRACKING_PX = 320
_TRACKED_POINTS = 30

_Transform: TypeAlias = Callable[[Pixels], Pixels]
"""From what a region's box holds, to what it wrongly shows."""


def flicker(canvas: Canvas, rand: RandomSource, _history: History) -> tuple[str, Effect]:
    form = rand.weighted(
        {"z_fighting": 4, "lighting": 2, "black": 1.5, "texture": 1.5, "screen": 1}
    )
    if form == "screen":
        region = regions.screen_part(canvas, rand, whole=0.6)
    else:
        region = regions.scene_part(canvas, rand)
    transform = _transform(form, canvas, rand, region)
    tracker = RegionTracker(canvas.source, region)
    masks = _z_fighting_masks(canvas, rand, region.size) if form == "z_fighting" else None
    pattern = itertools.cycle([True]) if masks and rand.chance(0.5) else _on_off_pattern(rand)

    def apply(picture: Pixels) -> GlitchedFrame | None:
        place = region if form == "screen" else tracker.follow(picture)
        if not next(pattern):
            return None
        if masks:
            place = regions.narrowed(place, next(masks))
        return filled(picture, place, transform(picture[place.window]), _MIN_AREA)

    return form, apply


def _on_off_pattern(rand: RandomSource) -> Iterator[bool]:
    """Wrong for a frame or three and then right, evenly or at random."""
    longest, even = rand.weighted({1: 5, 2: 3, 3: 1}), rand.chance(0.5)
    for wrong in itertools.cycle([True, False]):
        yield from [wrong] * (longest if even else rand.integer(1, max(2, longest)))


def _transform(form: str, canvas: Canvas, rand: RandomSource, region: Region) -> _Transform:
    if form in ("lighting", "screen"):  # a shadow, a light or the exposure comes and goes
        gain = rand.scaled(0.6, 0.25) if rand.chance(0.65) else rand.scaled(1.6, 2.6)
        return lambda part: cast(Pixels, cv2.convertScaleAbs(part, alpha=gain))
    if form == "black":
        return np.zeros_like
    # The other surface: another piece of this scene, under a colour of its own.
    width, height = region.size
    left, top = rand.integer(0, canvas.width - width), rand.integer(0, canvas.height - height)
    piece = cv2.flip(canvas.source[top : top + height, left : left + width], -1)
    colour = canvas.colour_at(canvas.point(rand)) * rand.uniform(0.4, 1.7)
    tint = flat(tuple(np.minimum(colour, 255)), region.size)
    share = rand.uniform(0.3, 0.8)
    other_surface = cast(Pixels, cv2.addWeighted(piece, 1 - share, tint, share, 0))
    return lambda _part: other_surface


def _z_fighting_masks(canvas: Canvas, rand: RandomSource, size: tuple[int, int]) -> Iterator[Mask]:
    """Where the other surface wins the depth test: saw-edged stripes that jump every frame."""
    x, y = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)[:, None]
    angle = rand.choice(math.pi / 2, rand.angle(), rand.angle())
    period, tooth = canvas.px(rand.log_uniform(10, 110)), canvas.px(rand.log_uniform(12, 90))
    perspective = 1 + rand.uniform(0, 1.5) * (1 - y / size[1])
    while True:
        turn, stripe = angle + rand.uniform(-0.25, 0.25), period * rand.log_uniform(0.6, 1.6)
        across = x * math.cos(turn) + y * math.sin(turn)
        along = (y * math.cos(turn) - x * math.sin(turn)) / tooth
        depth = across * perspective / stripe + (along - np.floor(along)) * 0.5 + rand.uniform(0, 1)
        yield (depth - np.floor(depth) < rand.uniform(0.3, 0.7)).astype(np.uint8) * np.uint8(255)


class RegionTracker:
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
