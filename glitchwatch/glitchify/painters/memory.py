"""Faults of video memory. `morse_code`: stuck cells. `line_pixelation`: stripes of noise."""

import math
from typing import cast

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Mask, Region, flat, resized, tiled, to_bytes
from glitchwatch.glitchify.dice import Colour, Dice, Points, heading


def paper_morse_code(canvas: Canvas, dice: Dice) -> None:
    colour, unit = dice.any_colour(), canvas.px(dice.between(3, 6))
    thickness = canvas.px(dice.between(2, 5))
    for _ in range(dice.count(10, 60)):
        code = _code(dice, dice.whole(8, 30))[None].repeat(unit, axis=1)
        _stamp(canvas, canvas.point(dice), code.repeat(thickness, axis=0), colour)


def wide_morse_code(canvas: Canvas, dice: Dice) -> None:
    canvas.opacity = dice.opacity(0.5, 0.25)
    dice.weighted({_scattered_code: 6, _repeated_code: 4})(canvas, dice)


def _scattered_code(canvas: Canvas, dice: Dice) -> None:
    palette, upright = dice.palette(), dice.chance(0.25)
    unit = max(dice.whole(1, 3), canvas.px(dice.spread(2, 12)))
    thickness = max(1, round(unit * dice.spread(0.35, 1.4)))
    rows, symbols = dice.one_of(1, 1, 1, 2, 4, 8), dice.spread(8, 70)
    area = regions.screen_part(canvas, dice, 0.6)
    for _ in range(max(2, round(dice.graded(8, 160) / rows))):
        marks = np.zeros((rows * 3, round(symbols * dice.between(2, 4))), np.uint8)
        for row in marks[::3]:
            row[:] = _code(dice, len(row))[: len(row)]
        marks = marks.repeat(unit, axis=1).repeat(thickness, axis=0)
        place = (area.left, area.top) + dice.rng.random(2) * area.size
        _stamp(canvas, place, marks.T if upright else marks, dice.one_of(*palette))


def _repeated_code(canvas: Canvas, dice: Dice) -> None:
    """Addresses interleave, so one bad chip stamps the same marks at a fixed pitch."""
    unit = max(1, canvas.px(dice.spread(1.5, 7)))
    pitch_x, pitch_y = dice.one_of(16, 32, 64), dice.one_of(8, 16, 32, 64)
    cell = np.zeros((pitch_y, pitch_x), np.uint8)
    length = dice.whole(pitch_x // 3, pitch_x)
    for row in cell[: dice.whole(1, 8) : 2]:
        row[:length] = _code(dice, length)[:length]
    if dice.chance(0.5):
        cell = np.vstack([cell, np.roll(cell, pitch_x // 2, axis=1)])
    hit = dice.rng.random((8, 8)) < dice.graded(0.25, 1.5)
    tile = np.kron(hit, cell).astype(np.uint8)
    area = regions.screen_part(canvas, dice, 0.5)
    width, height = area.size
    marks = tiled(tile.T if dice.chance(0.15) else tile, (width // unit + 1, height // unit + 1))
    marks = _enlarged(marks, unit, unit)[:height, :width]
    flipped = dice.chance(0.3)
    patch = flat(dice.vivid_colour() if flipped else dice.fault_colour(), area.size)
    if flipped:
        patch ^= canvas.source[area.window]  # flipped bits, not stuck ones
    canvas.fill(regions.narrowed(area, marks), patch)


def _code(dice: Dice, symbols: int) -> Mask:
    """Dots of one unit and dashes of three, with gaps of one and sometimes three."""
    lengths = np.where(dice.rng.random((symbols, 2)) < (0.5, 0.2), 3, 1)
    return np.tile(np.array([255, 0], np.uint8), symbols).repeat(lengths.ravel())


def _stamp(canvas: Canvas, centre: Points, marks: Mask, colour: Colour) -> None:
    height, width = marks.shape
    left, top = max(0, int(centre[0]) - width // 2), max(0, int(centre[1]) - height // 2)
    region = Region(left, top, marks[: canvas.height - top, : canvas.width - left].copy())
    canvas.fill(region, flat(colour, region.size))


def paper_line_pixelation(canvas: Canvas, dice: Dice) -> None:
    stripes = [
        _stripe(canvas, dice, dice.angle(), dice.between(400, 1920), dice.between(4, 24))
        for _ in range(dice.count(1, 6))
    ]
    region = canvas.inside(*stripes)
    noise = dice.rng.integers(0, 256, (251, 257, 3), np.uint8)
    canvas.fill(region, tiled(_enlarged(noise, canvas.px(1), canvas.px(1)), region.size))
    _halos(canvas, dice, dice.count(5, 30))


def wide_line_pixelation(canvas: Canvas, dice: Dice) -> None:
    canvas.opacity = dice.opacity(0.5)
    aim = dice.weighted({0.0: 5, math.pi / 2: 1.5, dice.angle(): 1, None: 2.5})
    thickest, full = dice.graded(9, 110), dice.chance(0.5)
    stripes = [
        _stripe(
            canvas,
            dice,
            dice.angle() if aim is None else aim,
            5000 if full else dice.between(300, 1900),
            thickest * dice.spread(0.3, 1),
        )
        for _ in range(round(dice.spread(1.2, 4 + 10 * dice.severity)))
    ]
    region = canvas.inside(*stripes)
    block = canvas.px(dice.one_of(1, dice.spread(1, 14)))
    width = block * dice.one_of(1, 1, 1, 2, 4)
    shape = (max(8, 251 // block), max(8, 509 // width))
    patch = tiled(_enlarged(_noise(dice, shape), width, block), region.size)
    if dice.chance(0.3):  # noise on top of the scene, not in place of it
        patch = np.asarray(cv2.addWeighted(canvas.source[region.window], 1, patch, 0.9, -100))
    if dice.chance(0.25):
        kept = to_bytes(255 * (dice.rng.random(shape) < dice.between(0.3, 0.8)))
        region = regions.narrowed(region, tiled(_enlarged(kept, width, block), region.size))
    canvas.fill(region, patch)
    if dice.chance(0.3):
        _halos(canvas, dice, dice.whole(3, 30))


def _noise(dice: Dice, shape: tuple[int, int]) -> Pixels:
    noise = dice.rng.integers(0, 256, (*shape, 3), np.uint8)
    form = dice.weighted({"any": 4, "grey": 1, "saturated": 2, "palette": 2})
    if form == "grey":
        return noise[..., :1].repeat(3, axis=2)
    if form == "saturated":
        return cast(Pixels, (noise >> 7) * np.uint8(255))
    if form == "palette":
        palette = to_bytes(np.array([dice.vivid_colour(), dice.dark_colour(60), *dice.palette()]))
        return cast(Pixels, palette[noise[..., 0] % len(palette)])
    return noise


def _enlarged(tile: Pixels, across: int, down: int) -> Pixels:
    return resized(tile, (tile.shape[1] * across, tile.shape[0] * down), smooth=False)


def _stripe(canvas: Canvas, dice: Dice, angle: float, length: float, thickness: float) -> Points:
    along = heading(angle) * length * canvas.scale / 2
    across = heading(angle + math.pi / 2) * canvas.px(thickness) / 2
    corners = np.array([-along - across, along - across, along + across, across - along])
    return canvas.point(dice, 0.01) + corners


def _halos(canvas: Canvas, dice: Dice, count: int) -> None:
    """A glow round single pixels, which fades with distance."""
    colour = np.array(dice.any_colour()) / 2 + 128
    for _ in range(count):
        centre, radius = canvas.point(dice).astype(int), canvas.px(dice.between(4, 14))
        box = canvas.box(*(centre - radius), *(centre + radius + 1))
        y, x = np.ogrid[box.window]
        glow = np.maximum(0, 1 - np.hypot(x - centre[0], y - centre[1]) / radius)[..., None]
        patch = to_bytes(canvas.pixels[box.window] * (1 - glow) + colour * glow)
        canvas.fill(regions.narrowed(box, to_bytes(255 * (glow[..., 0] > 0))), patch)
