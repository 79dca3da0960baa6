"""Surfaces drawn wrongly: `missing_texture`, `texture_garbage` and `black_region`."""

import math
from typing import cast

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Region, flat, resized, shrunk, to_bytes
from glitchwatch.glitchify.dice import Colour, Dice, heading

_MAGENTA, _BLACK, _WHITE = (255, 0, 255), (0, 0, 0), (255, 255, 255)
_TEXTURE_PX = 128
_SHADING_PX = 96
_WARP_PIXELS = 350_000  # a larger surface is warped at this size and then enlarged
_GRID_STEPS = 96
_FAR_FROM_ZERO = 16384  # rounding toward zero would double the texel there


def missing_texture(canvas: Canvas, dice: Dice) -> None:
    region = regions.scene_part(canvas, dice)
    if dice.chance(0.45):
        colour = dice.weighted({_MAGENTA: 7, _WHITE: 1.2, dice.vivid_colour(): 1.8})
        patch = flat(colour, (_SHADING_PX, _SHADING_PX))
    else:
        squares = to_bytes(np.array(_check_colours(dice)))[np.indices((2, 2)).sum(axis=0) % 2]
        side = max(3, canvas.px(dice.spread(10, 110)))
        texture = resized(squares, (32, 32), smooth=False)
        patch = _mapped(canvas, dice, region, texture, side / 16)
    _cover(canvas, region, patch, lit=dice.chance(0.5))


def _check_colours(dice: Dice) -> tuple[Colour, Colour]:
    grey = (dice.between(60, 150),) * 3
    other = dice.vivid_colour(), dice.one_of(_BLACK, _WHITE, dice.vivid_colour())
    pairs: dict[tuple[Colour, Colour], float] = {
        (_MAGENTA, _BLACK): 6,
        (_MAGENTA, _WHITE): 0.7,
        (_WHITE, grey): 1,
    }
    return other if dice.chance(0.25) else dice.weighted(pairs)


def texture_garbage(canvas: Canvas, dice: Dice) -> None:
    region = regions.scene_part(canvas, dice)
    make = dice.weighted({_random_bytes: 3, _bad_blocks: 3, _stale_rows: 2, _wrong_pitch: 2})
    texel = max(1, canvas.scale * dice.spread(1.5, 16))
    patch = _mapped(canvas, dice, region, make(canvas, dice), texel)
    _cover(canvas, region, patch, lit=dice.chance(0.45))


def _random_bytes(canvas: Canvas, dice: Dice) -> Pixels:
    noise = dice.rng.integers(0, 256, (_TEXTURE_PX, _TEXTURE_PX, 3), np.uint8)
    return (noise >> 7) * np.uint8(255) if dice.chance(0.25) else noise


def _bad_blocks(canvas: Canvas, dice: Dice) -> Pixels:
    """Any bytes read as a compressed texture: each 4x4 block mixes two colours."""
    blocks = _TEXTURE_PX // 4
    ends = dice.rng.integers(0, 256, (2, blocks, blocks, 3))
    ends[:, dice.rng.random((blocks, blocks)) < dice.one_of(0, 0.2, 0.5)] = dice.fault_colour()
    first, second = ends.repeat(4, axis=1).repeat(4, axis=2)
    mix = dice.rng.integers(0, 4, (_TEXTURE_PX, _TEXTURE_PX, 1)) / 3 * dice.one_of(1, 1, 0.3)
    return to_bytes(first * (1 - mix) + second * mix)


def _stale_rows(canvas: Canvas, dice: Dice) -> Pixels:
    """Other data in the texture's place: runs of short records, zeros and noise."""
    texels, runs = _TEXTURE_PX**2, dice.whole(12, 80)
    parts = []
    for length in dice.rng.multinomial(texels, dice.rng.dirichlet(np.ones(runs))):
        record = dice.rng.integers(0, 256, (dice.one_of(1, 2, 3, 4, 7, 8, 16, 997), 3), np.uint8)
        parts.append(np.resize(record * np.uint8(dice.chance(0.85)), (length, 3)))
    return np.concatenate(parts).reshape(_TEXTURE_PX, _TEXTURE_PX, 3)


def _wrong_pitch(canvas: Canvas, dice: Dice) -> Pixels:
    """Real picture data, read with the wrong row length and pixel format."""
    data = cv2.cvtColor(shrunk(canvas.source, dice.whole(150, 260)), cv2.COLOR_RGB2RGBA)
    texture = np.resize(data, (_TEXTURE_PX, _TEXTURE_PX, 3))
    return cast(Pixels, texture * np.uint8(dice.one_of(1, 3, 5)))


def _mapped(canvas: Canvas, dice: Dice, region: Region, texture: Pixels, texel: float) -> Pixels:
    """Repeat a texture, whose side is a power of two, over a plane fixed to the screen."""
    cos, sin = heading(dice.one_of(0, dice.between(-0.3, 0.3), dice.angle())) / texel
    # Depth changes by less than 1 over the picture, so the horizon stays outside it.
    away = heading(dice.one_of(math.pi / 2, 0, math.pi, dice.angle()))
    tilt = away * dice.one_of(0, 1, 1, 1) * dice.between(0.5, 1.25) / canvas.size
    stretch = dice.spread(0.6, 1.7)
    plane = np.array([[cos, sin, 0], [-sin * stretch, cos * stretch, 0], [*tilt, 1]])
    step = max(dice.one_of(1, 1.5), math.sqrt(region.mask.size / _WARP_PIXELS))
    size = max(1, round(region.size[0] / step)), max(1, round(region.size[1] / step))
    # warpPerspective is very slow at wrapping, so project a coarse grid and interpolate it.
    steps = (np.arange(_GRID_STEPS) + 0.5) / _GRID_STEPS
    grid = np.stack(np.meshgrid(steps, steps), axis=-1) * region.size + (region.left, region.top)
    coarse = cv2.perspectiveTransform(grid - canvas.size / 2, plane) + _FAR_FROM_ZERO
    texels = cv2.resize(coarse.astype(np.float32), size).astype(np.int16)
    texels &= len(texture) - 1
    return cast(Pixels, cv2.remap(texture, texels, np.empty(0), cv2.INTER_NEAREST))


def _cover(canvas: Canvas, region: Region, patch: Pixels, lit: bool) -> None:
    """Fill a region with a patch that may be smaller than it."""
    canvas.fill(region, resized(_lit(canvas, region, patch) if lit else patch, region.size))


def _lit(canvas: Canvas, region: Region, patch: Pixels) -> Pixels:
    """Keep the scene's broad light and shade, without the detail of the lost texture."""
    grey = cv2.cvtColor(shrunk(canvas.source[region.window], _SHADING_PX), cv2.COLOR_RGB2GRAY)
    inside = resized(region.mask, (grey.shape[1], grey.shape[0])).astype(np.float32) / 255 + 1e-3
    light = cv2.blur(grey * inside, (7, 7)) / cv2.blur(inside, (7, 7)) + 12
    level = float(np.average(light, weights=inside))
    shade = to_bytes(light / level * min(215, 120 + level))
    shading = cv2.cvtColor(resized(shade, (patch.shape[1], patch.shape[0])), cv2.COLOR_GRAY2RGB)
    return cast(Pixels, cv2.multiply(patch, shading, shading, scale=1 / 255))


def black_region(canvas: Canvas, dice: Dice) -> None:
    dice.weighted({_black_surface: 6, _nan_blocks: 2.5, _black_tiles: 1.5})(canvas, dice)


def _black_surface(canvas: Canvas, dice: Dice) -> None:
    """A texture or a light that reads as zero; fog may lift it a little."""
    region = regions.scene_part(canvas, dice)
    canvas.fill(region, flat(dice.dark_colour(dice.one_of(0, 0, 0, 14)), region.size))


def _nan_blocks(canvas: Canvas, dice: Dice) -> None:
    """One NaN pixel grows into a box as each blur pass of the bloom spreads it."""
    count = round(dice.spread(1, 14))
    largest = dice.graded(130, 750) / count**0.35
    centre, scatter = canvas.point(dice, 0.15), canvas.size * dice.spread(0.04, 0.4)
    aspect = dice.one_of(1, 1, 16 / 9, dice.spread(0.6, 2))
    for index in range(count):
        height = canvas.px(largest / (dice.one_of(1, 2, 4) if index else 1))
        width = max(1, round(height * aspect))
        x, y = centre + dice.rng.normal(0, 1, 2) * scatter * (index > 0)
        canvas.rectangle(x - width / 2, y - height / 2, width, height, _BLACK)


def _black_tiles(canvas: Canvas, dice: Dice) -> None:
    """Tiles that a lighting pass never wrote."""
    side = max(4, canvas.px(dice.one_of(16, 32, 64)))
    region = regions.in_blocks(regions.scene_part(canvas, dice), side)
    canvas.fill(region, flat(_BLACK, region.size))
