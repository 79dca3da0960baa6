"""Filters that mark, pixel by pixel, what renderers seldom draw and glitches often do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from glitchwatch.detectors.still.residual2.planes import (
    Plane,
    at_most,
    difference,
    excess,
    max_of,
    min_of,
    minus,
    over,
    plus,
)

REACH = 3  # a line up to this thick is a ridge all the way across
AMOUNTS, PEAKS = 20, 3

_STRONG = 32  # texture and foliage are mostly fainter than this
_BLACK = 3
_MARK = 63  # four rows of these add up within a byte
_SEAM_STEP = 5


@dataclass(frozen=True, slots=True)
class Evidence:
    """Pooled down the columns only."""

    sums: list[Plane]  # of four filtered rows, for planes whose mean matters
    maxima: list[Plane]  # of two, for planes whose maximum does
    column_steps: Plane  # how many of four filtered rows have a hard step to the next column
    row_steps: Plane  # 1 at a hard step to the next row; on every row, since a tear is on just one


def evidence(grey: Plane, colours: Sequence[Plane], row_step: int) -> Evidence:
    """Filter every `row_step`th row of planes that have a margin of `REACH` all round."""
    luma = _Neighbours(grey, row_step)
    channels = [_Neighbours(plane, row_step) for plane in colours]

    beside, belows = [c.beside() for c in channels], [c.difference(0, 1) for c in channels]
    sideways, below = max_of(*beside), max_of(*belows)
    left, right = sideways[:, :-1], sideways[:, 1:]
    above = max_of(*[channel.difference(0, -1) for channel in channels])
    across, down = max_of(left, right), max_of(above, below)
    edges = max_of(across, down)
    zigzags = min_of(left, right), min_of(above, below)  # unlike the pixels on both sides
    # A shape of one exact colour has no anti-aliasing and no texture along its edge.
    solid_across, solid_down = (at_most(zigzag, 0) for zigzag in zigzags)

    ridges = [luma.ridge(x, y) for x, y in ((REACH, 0), (0, REACH), (2, 2), (2, -2))]
    ridge = max_of(*ridges)
    channel_dots = [channel.dots() for channel in channels]
    dots = max_of(*channel_dots)

    steps_across, steps_down = luma.steps_across(), luma.steps_down()
    amounts = [
        across,
        down,
        at_most(edges, 0, _MARK),
        steps_across,
        max_of(*[steps_down[row::row_step] for row in range(row_step)]),
        *zigzags,
        *ridges,
        dots,
        excess(dots, _STRONG),
        excess(minus(dots, min_of(*channel_dots)), _STRONG // 2),
        min_of(down, solid_across),
        min_of(across, solid_down),
        min_of(ridge, max_of(solid_across, solid_down)),
        *_channels_apart([max_of(x[:, 1:], y) for x, y in zip(beside, belows, strict=True)]),
        at_most(luma.at(0, 0), _BLACK, _MARK),
    ]
    return Evidence(
        [_sum_of_fours(amount) for amount in amounts],
        [max_of(peak[::2], peak[1::2]) for peak in (edges, ridge, dots)],
        _sum_of_fours(over(steps_across, _SEAM_STEP, 1)),
        over(steps_down, _SEAM_STEP, 1),
    )


def _channels_apart(changes: Sequence[Plane]) -> tuple[Plane, Plane]:
    """Where one channel stands still while another varies, and where one alone leaps."""
    red, green, blue = changes
    low, high = min_of(red, green), max_of(red, green)
    highest, median = max_of(high, blue), max_of(low, min_of(high, blue))
    stuck = min_of(highest, at_most(min_of(low, blue), 0))
    return stuck, excess(minus(highest, median), _STRONG)


def _sum_of_fours(plane: Plane) -> Plane:
    """Add up rows in fours. The sums saturate, so one strong edge cannot fill a cell."""
    pairs = plus(plane[::2], plane[1::2])
    return plus(pairs[::2], pairs[1::2])


class _Neighbours:
    """Compares pixels of a padded plane with those at an offset from them."""

    def __init__(self, padded: Plane, row_step: int) -> None:
        self._padded, self._row_step = padded, row_step

    def at(self, x: int, y: int) -> Plane:
        height, width = self._padded.shape
        rows = slice(REACH + y, height - REACH + y, self._row_step)
        return self._padded[rows, REACH + x : width - REACH + x]

    def difference(self, x: int, y: int) -> Plane:
        return difference(self.at(0, 0), self.at(x, y))

    def beside(self) -> Plane:
        """The difference across each pixel's left edge, and across the last one's right edge."""
        rows = self._padded[REACH : -REACH : self._row_step]
        return difference(rows[:, REACH - 1 : -REACH], rows[:, REACH : 1 - REACH])

    def steps_across(self) -> Plane:
        """By how much the difference to the next pixel exceeds those before and after it."""
        rows = self._padded[REACH : -REACH : self._row_step]
        gaps = difference(rows[:, REACH - 1 : 1 - REACH], rows[:, REACH : 2 - REACH])
        return minus(gaps[:, 1:-1], max_of(gaps[:, :-2], gaps[:, 2:]))

    def steps_down(self) -> Plane:
        """The same downwards, on every row."""
        columns = self._padded[:, REACH:-REACH]
        gaps = difference(columns[REACH - 1 : 1 - REACH], columns[REACH : 2 - REACH])
        return minus(gaps[1:-1], max_of(gaps[:-2], gaps[2:]))

    def ridge(self, x: int, y: int) -> Plane:
        """By how much the pixel is brighter, or darker, than both neighbours."""
        sides = self.at(x, y), self.at(-x, -y)
        return self._outside(min_of(*sides), max_of(*sides))

    def dots(self) -> Plane:
        """The same against a closed ring, which any line through the pixel must cross."""
        return self._outside(self._ring(min_of), self._ring(max_of))

    def _outside(self, low: Plane, high: Plane) -> Plane:
        centre = self.at(0, 0)
        return max_of(minus(centre, high), minus(low, centre))

    def _ring(self, pick: Callable[..., Plane]) -> Plane:
        """The extreme of the 16 pixels that are two steps away."""
        height, width = self._padded.shape
        rows = [self._padded[REACH + y : height - REACH + y : self._row_step] for y in range(-2, 3)]
        ends = pick(rows[0], rows[4])
        sides = pick(ends, *rows[1:4])
        columns = zip(range(-2, 3), (sides, ends, ends, ends, sides), strict=True)
        return pick(*[plane[:, REACH + x : width - REACH + x] for x, plane in columns])
