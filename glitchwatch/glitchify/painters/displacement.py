"""Correct pixels in the wrong place: `stuttering`. From the wrong time: `tearing`."""

from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Region
from glitchwatch.glitchify.randomness import RandomSource

Order: TypeAlias = NDArray[np.intp]

_ROWS_AT_ONCE = 24  # few enough to stay in the processor's cache


def paper_stuttering(canvas: Canvas, rand: RandomSource) -> None:
    strip = canvas.px(rand.count(2, 16))
    # Passes of one width would undo each other wherever it divides the picture.
    back = max(1, strip // 2) if strip > 1 else 2
    rows, columns = (
        _swapped(length, strip)[::-1][_swapped(length, back)][::-1]
        for length in (canvas.height, canvas.width)
    )
    _reorder(canvas, canvas.whole(), rows, columns)


def wide_stuttering(canvas: Canvas, rand: RandomSource) -> None:
    region = regions.screen_part(canvas, rand, 0.55)
    source = canvas.source[region.window]
    strip = max(rand.integer(1, 2), canvas.px(rand.scaled(2, 48)))
    if rand.chance(0.2):
        canvas.fill(region, _slipped(source, rand, strip, canvas.px(rand.scaled(8, 70))))
        return
    share = rand.choice(1, 1, rand.uniform(0.3, 0.9))
    axes = rand.choice((True, True), (True, True), (True, False), (False, True))
    rows, columns = (np.arange(length) for length in source.shape[:2])
    for order, wanted in zip((rows, columns), axes, strict=True):
        for _ in range(rand.choice(1, 1, 2) if wanted else 0):
            width = max(1, round(strip * rand.choice(1, rand.log_uniform(0.5, 1.5))))
            pairs = rand.rng.random(len(order)) < share
            places = np.arange(len(order))
            moved = np.where(pairs[places // (2 * width)], _swapped(len(order), width), places)
            order[:] = order[moved]
            strip += 1  # a second pass of the same width would undo the first
    _reorder(canvas, region, rows, columns)


def _swapped(length: int, strip: int) -> Order:
    """Each pair of neighbouring strips changes places; what is left over stays."""
    order = np.arange(length)
    paired = length - length % (2 * strip)
    order[:paired] = order[:paired].reshape(-1, 2, strip)[:, ::-1].ravel()
    return order


def _reorder(canvas: Canvas, region: Region, rows: Order, columns: Order) -> None:
    source, target = canvas.source[region.window], canvas.pixels[region.window]
    # Gathering single bytes is twice as fast as gathering pixels of three.
    by_byte = (columns[:, None] * 3 + np.arange(3)).ravel()
    for top in range(0, len(rows), _ROWS_AT_ONCE):
        part = source[rows[top : top + _ROWS_AT_ONCE]]
        moved = part.reshape(len(part), -1).take(by_byte, axis=1, mode="clip")
        target[top : top + _ROWS_AT_ONCE] = moved.reshape(part.shape)
    canvas.mask[region.window] = 255


def _slipped(picture: Pixels, rand: RandomSource, strip: int, reach: int) -> Pixels:
    """Strips of rows pushed sideways, as when a scan-out loses step."""
    slipped, alternate = picture.copy(), rand.chance(0.5)
    for index, top in enumerate(range(0, len(picture), strip)):
        shift = reach * (index % 2) if alternate else rand.integer(-reach, reach)
        slipped[top : top + strip] = np.roll(picture[top : top + strip], shift, axis=1)
    return slipped


def paper_tearing(canvas: Canvas, rand: RandomSource) -> None:
    upright, count = rand.chance(0.5), rand.count(1, 3)
    # Frames 100 apart have little in common, so a stand-in for one is a long pan.
    other = _other_frame(canvas, rand, rand.uniform(60, 400), upright)
    cuts = _cuts(rand, 2 * count)
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        _replace(canvas, other, _band(canvas, start, end, upright))


def wide_tearing(canvas: Canvas, rand: RandomSource) -> None:
    upright = rand.chance(0.15)  # a display mounted on its side
    other = _other_frame(canvas, rand, rand.scaled(10, 220), upright)
    count = rand.weighted({1: 6, 2: 2, 3: 1, rand.integer(4, 8): 1})
    cuts = [0.0, *_cuts(rand, count), 1.0]
    first = rand.integer(0, 1)
    for start, end in zip(cuts[first::2], cuts[first + 1 :: 2], strict=False):
        _replace(canvas, other, _band(canvas, start, end, upright))


def _cuts(rand: RandomSource, count: int) -> list[float]:
    """Ascending fractions, apart from each other and from the edges."""
    gaps = rand.rng.uniform(0.12, 1, count + 1)
    return cast(list[float], (np.cumsum(gaps) / gaps.sum())[:-1].tolist())


def _band(canvas: Canvas, start: float, end: float, upright: bool) -> Region:
    if upright:
        return canvas.box(start * canvas.width, 0, end * canvas.width, canvas.height)
    return canvas.box(0, start * canvas.height, canvas.width, end * canvas.height)


def _replace(canvas: Canvas, other: Pixels, region: Region) -> None:
    canvas.fill(region, other[region.window])


def _other_frame(canvas: Canvas, rand: RandomSource, pan: float, upright: bool) -> Pixels:
    along = max(2, canvas.px(pan)) * rand.choice(-1, 1)
    across = round(along * rand.choice(0, rand.uniform(-0.4, 0.4)))
    if canvas.other is not None:
        return canvas.other
    dx, dy = (across, along) if upright else (along, across)
    left, top = max(-dx, 0), max(-dy, 0)
    padded = cv2.copyMakeBorder(
        canvas.source, max(dy, 0), top, max(dx, 0), left, cv2.BORDER_REFLECT
    )
    return cast(Pixels, padded[top : top + canvas.height, left : left + canvas.width])
