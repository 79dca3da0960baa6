"""`shader`: polygons whose colour fades. `shapes`: thin polygons of one colour."""

import math
from typing import cast

import cv2
import numpy as np

from glitchwatch.glitchify.canvas import Canvas, resized, shrunk, to_bytes
from glitchwatch.glitchify.randomness import Points, RandomSource, heading

_RAMP_STEPS = 24


def paper_shader(canvas: Canvas, rand: RandomSource) -> None:
    for _ in range(rand.count(1, 5)):
        start = canvas.point(rand)
        corners = _fan(canvas, rand, start, rand.uniform(250, 800), rand.integer(3, 6))
        near = canvas.colour_at(start) + rand.rng.uniform(-50, 50, 3)
        far = near + rand.rng.uniform(-30, 30, 3)
        if rand.chance(0.5):
            _shade(canvas, corners, (*near, 1), (*far * rand.uniform(0.2, 0.6), 1))
        else:
            _shade(canvas, corners, (*near, 1), (*far, rand.uniform(0, 0.4)))


def wide_shader(canvas: Canvas, rand: RandomSource) -> None:
    count = round(rand.scaled(1, 9))
    longest = rand.scaled(500, 2000) / count**0.5
    vivid, glow, shared = rand.chance(0.55), rand.chance(0.2), rand.chance(0.35)
    origin = canvas.point(rand, 0.1)
    for _ in range(count):
        start = origin if shared else canvas.point(rand)
        corners = _fan(canvas, rand, start, longest * rand.uniform(0.5, 1), rand.integer(3, 7))
        near = canvas.colour_at(start) + rand.rng.uniform(-90, 90, 3)
        far = near * rand.uniform(0.1, 1.4) + rand.rng.uniform(-50, 50, 3)
        if vivid:
            near = np.array(rand.vivid_colour())
            far = np.array(rand.any_colour()) if rand.chance(0.5) else near * rand.uniform(0.1, 1)
        far_opacity = rand.choice(1, 0, rand.uniform(0, 1))
        _shade(canvas, corners, (*near, rand.opacity(0.5)), (*far, far_opacity), glow)


def _fan(canvas: Canvas, rand: RandomSource, start: Points, length: float, edges: int) -> Points:
    """A polygon with a corner at `start`, opening toward the picture rather than out of it."""
    dx, dy = canvas.point(rand, 0.1) - start
    opening = rand.uniform(0.25, 1.5)
    turns = (np.linspace(-0.5, 0.5, edges - 1) + rand.rng.uniform(-0.1, 0.1, edges - 1)) * opening
    rays = np.array([heading(math.atan2(dy, dx) + turn) for turn in turns])
    lengths = rand.rng.uniform(0.55, 1, (edges - 1, 1)) * length * canvas.scale
    return np.vstack([start, start + rays * lengths])


def _shade(
    canvas: Canvas,
    corners: Points,
    near: tuple[float, ...],
    far: tuple[float, ...],
    glow: bool = False,
) -> None:
    """Blend from `near` at the first corner to `far`; each is red, green, blue and opacity."""
    region = canvas.inside(corners)
    steps = (np.arange(_RAMP_STEPS) + 0.5) / _RAMP_STEPS
    grid = np.stack(np.meshgrid(steps, steps), axis=-1) * region.size + (region.left, region.top)
    reach = np.linalg.norm(corners - corners[0], axis=1).max()
    progress = np.minimum(np.linalg.norm(grid - corners[0], axis=-1, keepdims=True) / reach, 1)
    ramp = np.array(near) * (1 - progress) + np.array(far) * progress
    opacity = ramp[..., 3:]
    patch = resized(to_bytes(np.clip(ramp[..., :3], 0, 255) * opacity), region.size)
    under = canvas.pixels[region.window]
    if glow:
        cv2.add(patch, under, patch)
    elif opacity.min() < 0.999:
        kept = resized(to_bytes(255 * (1 - opacity).repeat(3, axis=-1)), region.size)
        cv2.add(patch, cv2.multiply(under, kept, kept, scale=1 / 255), patch)
    canvas.fill(region, patch)


def paper_shapes(canvas: Canvas, rand: RandomSource) -> None:
    start = _in_darkest_rectangle(canvas, rand)
    colour = rand.dark_colour(30)
    for _ in range(rand.count(3, 12)):
        length, width = rand.uniform(200, 900), rand.uniform(8, 50)
        canvas.polygon(_spike(canvas, rand, start, rand.angle(), length, width), colour)


def wide_shapes(canvas: Canvas, rand: RandomSource) -> None:
    canvas.antialias, canvas.opacity = rand.chance(0.5), rand.opacity(0.55, 0.2)
    colour = rand.dark_colour(rand.choice(0, 30, 70)) if rand.chance(0.8) else rand.any_colour()
    origins = rand.choice(1, 1, 1, 2, 3)
    for _ in range(origins):
        start, aim = canvas.point(rand, 0.05), rand.angle()
        opening = rand.choice(math.pi, rand.uniform(0.15, 1.5))
        longest, widest = rand.scaled(350, 2200), rand.log_uniform(20, 260)
        for _ in range(max(1, round(rand.scaled(2, 24) / origins))):
            angle = aim + rand.uniform(-opening, opening)
            length, width = longest * rand.uniform(0.3, 1), widest * rand.log_uniform(0.2, 1)
            canvas.polygon(_spike(canvas, rand, start, angle, length, width), colour)


def _spike(
    canvas: Canvas, rand: RandomSource, start: Points, angle: float, length: float, width: float
) -> Points:
    along = heading(angle) * length * canvas.scale
    across = heading(angle + math.pi / 2) * width * canvas.scale / 2
    if rand.chance(0.5):
        return np.array([start, start + along + across, start + along * 0.9 - across])
    waist = start + along * rand.uniform(0.05, 0.7)
    return np.array([start, waist + across, start + along, waist - across])


def _in_darkest_rectangle(canvas: Canvas, rand: RandomSource) -> Points:
    grey = cv2.cvtColor(shrunk(canvas.anchor, 96), cv2.COLOR_RGB2GRAY)
    grid = np.array(grey.shape[::-1])
    width, height = np.maximum(1, rand.rng.uniform(0.1, 0.3, 2) * grid).astype(int)
    total = cv2.integral(grey)
    sums = total[height:, width:] - total[:-height, width:]
    sums = sums - total[height:, :-width] + total[:-height, :-width]
    top, left = np.unravel_index(np.argmin(sums), sums.shape)
    return cast(Points, ((left, top) + rand.rng.random(2) * (width, height)) / grid * canvas.size)
