"""`dotted_lines` and `parallel_lines`."""

import math

import numpy as np

from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.dice import Dice, Points, heading

_PAPER_MARGIN = 0.1  # "not close to the edges"


def paper_dotted_lines(canvas: Canvas, dice: Dice) -> None:
    colour, radial = dice.any_colour(), dice.chance(0.5)
    centre = canvas.point(dice, _PAPER_MARGIN)
    side = canvas.px(2)
    step = side + canvas.px(dice.between(3, 10))
    dots = [
        _dots_along(
            centre if radial else canvas.point(dice, _PAPER_MARGIN),
            dice.angle(),
            dice.between(200, 900) * canvas.scale,
            step,
        )
        for _ in range(dice.count(10, 50))
    ]
    canvas.dots(np.concatenate(dots), colour, side)


def wide_dotted_lines(canvas: Canvas, dice: Dice) -> None:
    canvas.opacity = dice.opacity(0.55)
    form = dice.weighted({"random": 4, "radial": 4, "aligned": 2})
    palette, centre = dice.palette(), canvas.point(dice, 0.05)
    side = max(dice.one_of(1, 1, 2), canvas.px(dice.spread(1, 5)))
    step, uneven = side * dice.spread(2, 6) + dice.whole(0, 2), dice.chance(0.25)
    aim = dice.one_of(0, math.pi / 2, dice.angle())
    opening = 0 if form == "aligned" else dice.one_of(math.pi, math.pi, dice.between(0.3, 1.5))
    longest = dice.graded(450, 2200) * canvas.scale
    for _ in range(round(dice.graded(4, 90))):
        start = centre if form == "radial" else canvas.point(dice)
        angle, length = aim + dice.between(-opening, opening), longest * dice.between(0.35, 1)
        if form != "radial":
            start = start - heading(angle) * length / 2
        dots = _dots_along(start, angle, length, step)
        if uneven:
            dots = dots[dice.rng.random(len(dots)) < 0.7]
        canvas.dots(dots, dice.one_of(*palette), side)


def _dots_along(start: Points, angle: float, length: float, step: float) -> Points:
    return start + np.arange(0, length, step)[:, None] * heading(angle)


def paper_parallel_lines(canvas: Canvas, dice: Dice) -> None:
    slope = heading(math.radians(dice.between(10, 35))) * (1, dice.one_of(-1, 1))
    to_the_edge = slope * dice.one_of(-1, 1) * canvas.size.sum()
    for _ in range(dice.count(60, 100)):
        start = dice.rng.uniform((0.3, 0.2), (0.6, 0.8)) * canvas.size
        colour = tuple(canvas.colour_at(start))
        canvas.line(start, start + to_the_edge, colour, canvas.px(dice.whole(1, 3)))


def wide_parallel_lines(canvas: Canvas, dice: Dice) -> None:
    canvas.antialias, canvas.opacity = dice.chance(0.4), dice.opacity(0.5)
    angle = dice.whole(0, 3) * math.pi / 2 if dice.chance(0.3) else dice.angle()
    palette = dice.palette() if dice.chance(0.35) else None
    thickest, count = dice.spread(1, 8), round(dice.graded(12, 180))
    count = min(count, round(600 / thickest), 80 if canvas.antialias else count)
    centre, extent = canvas.point(dice, 0.25), canvas.size * dice.rng.uniform(0.1, 0.5, 2)
    longest = dice.one_of(2400, dice.spread(300, 1500)) * canvas.scale
    if dice.chance(0.2):  # evenly spaced, as from one dead memory lane
        gap = max(dice.spread(8, 60) * canvas.scale, 3 * canvas.px(thickest))
        offsets = (np.arange(count) - count / 2)[:, None] * round(gap)
        starts = centre + offsets * heading(angle + math.pi / 2)
        lengths, widths = np.full(count, longest), np.full(count, thickest)
        back = 0.5
    else:
        starts = centre + dice.rng.uniform(-1, 1, (count, 2)) * extent
        lengths = longest * dice.rng.uniform(0.4, 1, count)
        widths = dice.rng.uniform(thickest / 3, thickest, count)
        back = dice.one_of(0, 0, 0.5)
    along = heading(angle)
    for start, own, length, width in zip(
        starts, canvas.colour_at(starts).tolist(), lengths, widths, strict=True
    ):
        colour = dice.one_of(*palette) if palette else tuple(own)
        first = start - along * length * back
        canvas.line(first, first + along * length, colour, canvas.px(width))
