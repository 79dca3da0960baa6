"""Faults of video memory. `morse_code`: stuck cells. `line_pixelation`: stripes of noise."""

import math
from typing import cast

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Mask, Region, flat, resized, tiled, to_bytes
from glitchwatch.glitchify.randomness import Colour, Points, RandomSource, heading


def paper_morse_code(canvas: Canvas, rand: RandomSource) -> None:
    colour, unit = rand.any_colour(), canvas.px(rand.uniform(3, 6))
    thickness = canvas.px(rand.uniform(2, 5))
    for _ in range(rand.count(10, 60)):
        code = _code(rand, rand.integer(8, 30))[None].repeat(unit, axis=1)
        _stamp(canvas, canvas.point(rand), code.repeat(thickness, axis=0), colour)


def wide_morse_code(canvas: Canvas, rand: RandomSource) -> None:
    canvas.opacity = rand.opacity(0.5, 0.25)
    rand.weighted({_scattered_code: 6, _repeated_code: 4})(canvas, rand)


def _scattered_code(canvas: Canvas, rand: RandomSource) -> None:
    palette, upright = rand.palette(), rand.chance(0.25)
    unit = max(rand.integer(1, 3), canvas.px(rand.log_uniform(2, 12)))
    thickness = max(1, round(unit * rand.log_uniform(0.35, 1.4)))
    rows, symbols = rand.choice(1, 1, 1, 2, 4, 8), rand.log_uniform(8, 70)
    area = regions.screen_part(canvas, rand, 0.6)
    for _ in range(max(2, round(rand.scaled(8, 160) / rows))):
        marks = np.zeros((rows * 3, round(symbols * rand.uniform(2, 4))), np.uint8)
        for row in marks[::3]:
            row[:] = _code(rand, len(row))[: len(row)]
        marks = marks.repeat(unit, axis=1).repeat(thickness, axis=0)
        place = (area.left, area.top) + rand.rng.random(2) * area.size
        _stamp(canvas, place, marks.T if upright else marks, rand.choice(*palette))


def _repeated_code(canvas: Canvas, rand: RandomSource) -> None:
    """Addresses interleave, so one bad chip stamps the same marks at a fixed pitch."""
    unit = max(1, canvas.px(rand.log_uniform(1.5, 7)))
    pitch_x, pitch_y = rand.choice(16, 32, 64), rand.choice(8, 16, 32, 64)
    cell = np.zeros((pitch_y, pitch_x), np.uint8)
    length = rand.integer(pitch_x // 3, pitch_x)
    for row in cell[: rand.integer(1, 8) : 2]:
        row[:length] = _code(rand, length)[:length]
    if rand.chance(0.5):
        cell = np.vstack([cell, np.roll(cell, pitch_x // 2, axis=1)])
    hit = rand.rng.random((8, 8)) < rand.scaled(0.25, 1.5)
    tile = np.kron(hit, cell).astype(np.uint8)
    area = regions.screen_part(canvas, rand, 0.5)
    width, height = area.size
    marks = tiled(tile.T if rand.chance(0.15) else tile, (width // unit + 1, height // unit + 1))
    marks = _enlarged(marks, unit, unit)[:height, :width]
    flipped = rand.chance(0.3)
    patch = flat(rand.vivid_colour() if flipped else rand.fault_colour(), area.size)
    if flipped:
        patch ^= canvas.source[area.window]  # flipped bits, not stuck ones
    canvas.fill(regions.narrowed(area, marks), patch)


def _code(rand: RandomSource, symbols: int) -> Mask:
    """Dots of one unit and dashes of three, with gaps of one and sometimes three."""
    lengths = np.where(rand.rng.random((symbols, 2)) < (0.5, 0.2), 3, 1)
    return np.tile(np.array([255, 0], np.uint8), symbols).repeat(lengths.ravel())


def _stamp(canvas: Canvas, centre: Points, marks: Mask, colour: Colour) -> None:
    height, width = marks.shape
    left, top = max(0, int(centre[0]) - width // 2), max(0, int(centre[1]) - height // 2)
    region = Region(left, top, marks[: canvas.height - top, : canvas.width - left].copy())
    canvas.fill(region, flat(colour, region.size))


def paper_line_pixelation(canvas: Canvas, rand: RandomSource) -> None:
    stripes = [
        _stripe(canvas, rand, rand.angle(), rand.uniform(400, 1920), rand.uniform(4, 24))
        for _ in range(rand.count(1, 6))
    ]
    region = canvas.inside(*stripes)
    noise = rand.rng.integers(0, 256, (251, 257, 3), np.uint8)
    canvas.fill(region, tiled(_enlarged(noise, canvas.px(1), canvas.px(1)), region.size))
    _halos(canvas, rand, rand.count(5, 30))


def wide_line_pixelation(canvas: Canvas, rand: RandomSource) -> None:
    canvas.opacity = rand.opacity(0.5)
    aim = rand.weighted({0.0: 5, math.pi / 2: 1.5, rand.angle(): 1, None: 2.5})
    thickest, full = rand.scaled(9, 110), rand.chance(0.5)
    stripes = [
        _stripe(
            canvas,
            rand,
            rand.angle() if aim is None else aim,
            5000 if full else rand.uniform(300, 1900),
            thickest * rand.log_uniform(0.3, 1),
        )
        for _ in range(round(rand.log_uniform(1.2, 4 + 10 * rand.severity)))
    ]
    region = canvas.inside(*stripes)
    block = canvas.px(rand.choice(1, rand.log_uniform(1, 14)))
    width = block * rand.choice(1, 1, 1, 2, 4)
    shape = (max(8, 251 // block), max(8, 509 // width))
    patch = tiled(_enlarged(_noise(rand, shape), width, block), region.size)
    if rand.chance(0.3):  # noise on top of the scene, not in place of it
        patch = np.asarray(cv2.addWeighted(canvas.source[region.window], 1, patch, 0.9, -100))
    if rand.chance(0.25):
        kept = to_bytes(255 * (rand.rng.random(shape) < rand.uniform(0.3, 0.8)))
        region = regions.narrowed(region, tiled(_enlarged(kept, width, block), region.size))
    canvas.fill(region, patch)
    if rand.chance(0.3):
        _halos(canvas, rand, rand.integer(3, 30))


def _noise(rand: RandomSource, shape: tuple[int, int]) -> Pixels:
    noise = rand.rng.integers(0, 256, (*shape, 3), np.uint8)
    form = rand.weighted({"any": 4, "grey": 1, "saturated": 2, "palette": 2})
    if form == "grey":
        return noise[..., :1].repeat(3, axis=2)
    if form == "saturated":
        return cast(Pixels, (noise >> 7) * np.uint8(255))
    if form == "palette":
        palette = to_bytes(np.array([rand.vivid_colour(), rand.dark_colour(60), *rand.palette()]))
        return cast(Pixels, palette[noise[..., 0] % len(palette)])
    return noise


def _enlarged(tile: Pixels, across: int, down: int) -> Pixels:
    return resized(tile, (tile.shape[1] * across, tile.shape[0] * down), smooth=False)


def _stripe(
    canvas: Canvas, rand: RandomSource, angle: float, length: float, thickness: float
) -> Points:
    along = heading(angle) * length * canvas.scale / 2
    across = heading(angle + math.pi / 2) * canvas.px(thickness) / 2
    corners = np.array([-along - across, along - across, along + across, across - along])
    return canvas.point(rand, 0.01) + corners


def _halos(canvas: Canvas, rand: RandomSource, count: int) -> None:
    """A glow round single pixels, which fades with distance."""
    colour = np.array(rand.any_colour()) / 2 + 128
    for _ in range(count):
        centre, radius = canvas.point(rand).astype(int), canvas.px(rand.uniform(4, 14))
        box = canvas.box(*(centre - radius), *(centre + radius + 1))
        y, x = np.ogrid[box.window]
        glow = np.maximum(0, 1 - np.hypot(x - centre[0], y - centre[1]) / radius)[..., None]
        patch = to_bytes(canvas.pixels[box.window] * (1 - glow) + colour * glow)
        canvas.fill(regions.narrowed(box, to_bytes(255 * (glow[..., 0] > 0))), patch)
