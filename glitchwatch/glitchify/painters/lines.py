"""`dotted_lines` and `parallel_lines`."""

import math

import numpy as np

from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.randomness import Points, RandomSource, heading

_PAPER_MARGIN = 0.1  # "not close to the edges"


def paper_dotted_lines(canvas: Canvas, rand: RandomSource) -> None:
    colour, radial = rand.any_colour(), rand.chance(0.5)
    centre = canvas.point(rand, _PAPER_MARGIN)
    side = canvas.px(2)
    step = side + canvas.px(rand.uniform(3, 10))
    dots = [
        _dots_along(
            centre if radial else canvas.point(rand, _PAPER_MARGIN),
            rand.angle(),
            rand.uniform(200, 900) * canvas.scale,
            step,
        )
        for _ in range(rand.count(10, 50))
    ]
    canvas.dots(np.concatenate(dots), colour, side)


def wide_dotted_lines(canvas: Canvas, rand: RandomSource) -> None:
    canvas.opacity = rand.opacity(0.55)
    form = rand.weighted({"random": 4, "radial": 4, "aligned": 2})
    palette, centre = rand.palette(), canvas.point(rand, 0.05)
    side = max(rand.choice(1, 1, 2), canvas.px(rand.log_uniform(1, 5)))
    step, uneven = side * rand.log_uniform(2, 6) + rand.integer(0, 2), rand.chance(0.25)
    aim = rand.choice(0, math.pi / 2, rand.angle())
    opening = 0 if form == "aligned" else rand.choice(math.pi, math.pi, rand.uniform(0.3, 1.5))
    longest = rand.scaled(450, 2200) * canvas.scale
    for _ in range(round(rand.scaled(4, 90))):
        start = centre if form == "radial" else canvas.point(rand)
        angle, length = aim + rand.uniform(-opening, opening), longest * rand.uniform(0.35, 1)
        if form != "radial":
            start = start - heading(angle) * length / 2
        dots = _dots_along(start, angle, length, step)
        if uneven:
            dots = dots[rand.rng.random(len(dots)) < 0.7]
        canvas.dots(dots, rand.choice(*palette), side)


def _dots_along(start: Points, angle: float, length: float, step: float) -> Points:
    return start + np.arange(0, length, step)[:, None] * heading(angle)


def paper_parallel_lines(canvas: Canvas, rand: RandomSource) -> None:
    slope = heading(math.radians(rand.uniform(10, 35))) * (1, rand.choice(-1, 1))
    to_the_edge = slope * rand.choice(-1, 1) * canvas.size.sum()
    for _ in range(rand.count(60, 100)):
        start = rand.rng.uniform((0.3, 0.2), (0.6, 0.8)) * canvas.size
        colour = tuple(canvas.colour_at(start))
        canvas.line(start, start + to_the_edge, colour, canvas.px(rand.integer(1, 3)))


def wide_parallel_lines(canvas: Canvas, rand: RandomSource) -> None:
    canvas.antialias, canvas.opacity = rand.chance(0.4), rand.opacity(0.5)
    angle = rand.integer(0, 3) * math.pi / 2 if rand.chance(0.3) else rand.angle()
    palette = rand.palette() if rand.chance(0.35) else None
    thickest, count = rand.log_uniform(1, 8), round(rand.scaled(12, 180))
    count = min(count, round(600 / thickest), 80 if canvas.antialias else count)
    centre, extent = canvas.point(rand, 0.25), canvas.size * rand.rng.uniform(0.1, 0.5, 2)
    longest = rand.choice(2400, rand.log_uniform(300, 1500)) * canvas.scale
    if rand.chance(0.2):  # evenly spaced, as from one dead memory lane
        gap = max(rand.log_uniform(8, 60) * canvas.scale, 3 * canvas.px(thickest))
        offsets = (np.arange(count) - count / 2)[:, None] * round(gap)
        starts = centre + offsets * heading(angle + math.pi / 2)
        lengths, widths = np.full(count, longest), np.full(count, thickest)
        back = 0.5
    else:
        starts = centre + rand.rng.uniform(-1, 1, (count, 2)) * extent
        lengths = longest * rand.rng.uniform(0.4, 1, count)
        widths = rand.rng.uniform(thickest / 3, thickest, count)
        back = rand.choice(0, 0, 0.5)
    along = heading(angle)
    for start, own, length, width in zip(
        starts, canvas.colour_at(starts).tolist(), lengths, widths, strict=True
    ):
        colour = rand.choice(*palette) if palette else tuple(own)
        first = start - along * length * back
        canvas.line(first, first + along * length, colour, canvas.px(width))
