"""Filters that mark, pixel by pixel, what renderers seldom draw and glitches often do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import cv2
from numpy.typing import NDArray

Plane: TypeAlias = NDArray[Any]

REACH = 3  # a line up to this thick is a ridge all the way across
AMOUNTS = 20

_STRONG = 32  # texture and foliage are mostly fainter than this
_BLACK = 3
_MARK = 63  # four rows of these add up within a byte


@dataclass(frozen=True, slots=True)
class Evidence:
    amounts: list[Plane]  # planes whose mean matters
    peaks: list[Plane]  # planes whose maximum does
    steps_across: Plane
    steps_down: Plane  # on every row, since a tear is on just one


def evidence(padded: Plane, row_step: int) -> Evidence:
    """Filter every `row_step`th row of an RGB band that has a margin of `REACH` all round."""
    grey = cv2.cvtColor(padded, cv2.COLOR_RGB2GRAY)
    luma = _Neighbours(grey, row_step)
    channels = [_Neighbours(plane, row_step) for plane in cv2.split(padded)]

    beside, belows = [c.beside() for c in channels], [c.difference(0, 1) for c in channels]
    sideways, below = _most(beside), _most(belows)
    left, right = sideways[:, :-1], sideways[:, 1:]
    above = _most([channel.difference(0, -1) for channel in channels])
    across, down = cv2.max(left, right), cv2.max(above, below)
    edges = cv2.max(across, down)
    zigzags = cv2.min(left, right), cv2.min(above, below)  # unlike the pixels on both sides
    # A shape of one exact colour has no anti-aliasing and no texture along its edge.
    solid_across, solid_down = (_at_most(zigzag, 0) for zigzag in zigzags)

    ridges = [luma.ridge(x, y) for x, y in ((REACH, 0), (0, REACH), (2, 2), (2, -2))]
    ridge = _most(ridges)
    channel_dots = [channel.dots() for channel in channels]
    dots = _most(channel_dots)

    steps_across, steps_down = luma.steps_across(), luma.steps_down()
    amounts = [
        across,
        down,
        _at_most(edges, 0, _MARK),
        steps_across,
        _most([steps_down[row::row_step] for row in range(row_step)]),
        *zigzags,
        *ridges,
        dots,
        _beyond(dots, _STRONG),
        _beyond(cv2.subtract(dots, _least(channel_dots)), _STRONG // 2),
        cv2.min(down, solid_across),
        cv2.min(across, solid_down),
        cv2.min(ridge, cv2.max(solid_across, solid_down)),
        *_channels_apart([cv2.max(x[:, 1:], y) for x, y in zip(beside, belows, strict=True)]),
        _at_most(luma.at(0, 0), _BLACK, _MARK),
    ]
    return Evidence(amounts, [edges, ridge, dots], steps_across, steps_down)


def _channels_apart(changes: Sequence[Plane]) -> tuple[Plane, Plane]:
    """Where one channel stands still while another varies, and where one alone leaps."""
    red, green, blue = changes
    low, high = cv2.min(red, green), cv2.max(red, green)
    most, median = cv2.max(high, blue), cv2.max(low, cv2.min(high, blue))
    stuck = cv2.min(most, _at_most(cv2.min(low, blue), 0))
    return stuck, _beyond(cv2.subtract(most, median), _STRONG)


def _fold(pick: Callable[[Plane, Plane], Plane]) -> Callable[[Sequence[Plane]], Plane]:
    return lambda planes: reduce(pick, planes)


_most, _least = _fold(cv2.max), _fold(cv2.min)


def _at_most(plane: Plane, level: int, mark: int = 255) -> Plane:
    return cv2.threshold(plane, level, mark, cv2.THRESH_BINARY_INV)[1]


def _beyond(plane: Plane, level: int) -> Plane:
    return cv2.subtract(plane, cv2.threshold(plane, level, 0, cv2.THRESH_TRUNC)[1])


class _Neighbours:
    """Compares pixels of a padded plane with those at an offset from them."""

    def __init__(self, padded: Plane, row_step: int) -> None:
        self._padded, self._row_step = padded, row_step

    def at(self, x: int, y: int) -> Plane:
        height, width = self._padded.shape
        rows = slice(REACH + y, height - REACH + y, self._row_step)
        return self._padded[rows, REACH + x : width - REACH + x]

    def difference(self, x: int, y: int) -> Plane:
        return cv2.absdiff(self.at(0, 0), self.at(x, y))

    def beside(self) -> Plane:
        """The difference across each pixel's left edge, and across the last one's right edge."""
        rows = self._padded[REACH : -REACH : self._row_step]
        return cv2.absdiff(rows[:, REACH - 1 : -REACH], rows[:, REACH : 1 - REACH])

    def steps_across(self) -> Plane:
        """By how much the difference to the next pixel exceeds those before and after it."""
        rows = self._padded[REACH : -REACH : self._row_step]
        gaps = cv2.absdiff(rows[:, REACH - 1 : 1 - REACH], rows[:, REACH : 2 - REACH])
        return cv2.subtract(gaps[:, 1:-1], cv2.max(gaps[:, :-2], gaps[:, 2:]))

    def steps_down(self) -> Plane:
        """The same downwards, on every row."""
        columns = self._padded[:, REACH:-REACH]
        gaps = cv2.absdiff(columns[REACH - 1 : 1 - REACH], columns[REACH : 2 - REACH])
        return cv2.subtract(gaps[1:-1], cv2.max(gaps[:-2], gaps[2:]))

    def ridge(self, x: int, y: int) -> Plane:
        """By how much the pixel is brighter, or darker, than both neighbours."""
        sides = self.at(x, y), self.at(-x, -y)
        return self._outside(_least(sides), _most(sides))

    def dots(self) -> Plane:
        """The same against a closed ring, which any line through the pixel must cross."""
        return self._outside(self._ring(_least), self._ring(_most))

    def _outside(self, low: Plane, high: Plane) -> Plane:
        centre = self.at(0, 0)
        return cv2.max(cv2.subtract(centre, high), cv2.subtract(low, centre))

    def _ring(self, pick: Callable[[Sequence[Plane]], Plane]) -> Plane:
        """The extreme of the 16 pixels that are two steps away."""
        height, width = self._padded.shape
        rows = [self._padded[REACH + y : height - REACH + y : self._row_step] for y in range(-2, 3)]
        ends = pick([rows[0], rows[4]])
        sides = pick([ends, *rows[1:4]])
        columns = zip(range(-2, 3), (sides, ends, ends, ends, sides), strict=True)
        return pick([plane[:, REACH + x : width - REACH + x] for x, plane in columns])
