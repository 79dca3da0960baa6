"""Surfaces drawn wrongly: `missing_texture`, `texture_garbage` and `black_region`."""

import math
from typing import cast

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas, Region, flat, resized, shrunk, to_bytes
from glitchwatch.glitchify.randomness import Colour, RandomSource, heading

_MAGENTA, _BLACK, _WHITE = (255, 0, 255), (0, 0, 0), (255, 255, 255)
_TEXTURE_PX = 128
_SHADING_PX = 96
_WARP_PIXELS = 350_000  # a larger surface is warped at this size and then enlarged
_GRID_STEPS = 96
_TEXEL_OFFSET = 16384  # rounding toward zero would double the texel there


def missing_texture(canvas: Canvas, rand: RandomSource) -> None:
    region = regions.scene_part(canvas, rand)
    if rand.chance(0.45):
        colour = rand.weighted({_MAGENTA: 7, _WHITE: 1.2, rand.vivid_colour(): 1.8})
        patch = flat(colour, (_SHADING_PX, _SHADING_PX))
    else:
        squares = to_bytes(np.array(_check_colours(rand)))[np.indices((2, 2)).sum(axis=0) % 2]
        side = max(3, canvas.px(rand.log_uniform(10, 110)))
        texture = resized(squares, (32, 32), smooth=False)
        patch = _mapped(canvas, rand, region, texture, side / 16)
    _cover(canvas, region, patch, lit=rand.chance(0.5))


def _check_colours(rand: RandomSource) -> tuple[Colour, Colour]:
    grey = (rand.uniform(60, 150),) * 3
    other = rand.vivid_colour(), rand.choice(_BLACK, _WHITE, rand.vivid_colour())
    pairs: dict[tuple[Colour, Colour], float] = {
        (_MAGENTA, _BLACK): 6,
        (_MAGENTA, _WHITE): 0.7,
        (_WHITE, grey): 1,
    }
    return other if rand.chance(0.25) else rand.weighted(pairs)


def texture_garbage(canvas: Canvas, rand: RandomSource) -> None:
    region = regions.scene_part(canvas, rand)
    make = rand.weighted({_random_bytes: 3, _bad_blocks: 3, _stale_rows: 2, _wrong_pitch: 2})
    texel = max(1, canvas.scale * rand.log_uniform(1.5, 16))
    patch = _mapped(canvas, rand, region, make(canvas, rand), texel)
    _cover(canvas, region, patch, lit=rand.chance(0.45))


def _random_bytes(canvas: Canvas, rand: RandomSource) -> Pixels:
    noise = rand.rng.integers(0, 256, (_TEXTURE_PX, _TEXTURE_PX, 3), np.uint8)
    return (noise >> 7) * np.uint8(255) if rand.chance(0.25) else noise


def _bad_blocks(canvas: Canvas, rand: RandomSource) -> Pixels:
    """Any bytes read as a compressed texture: each 4x4 block mixes two colours."""
    blocks = _TEXTURE_PX // 4
    ends = rand.rng.integers(0, 256, (2, blocks, blocks, 3))
    ends[:, rand.rng.random((blocks, blocks)) < rand.choice(0, 0.2, 0.5)] = rand.fault_colour()
    first, second = ends.repeat(4, axis=1).repeat(4, axis=2)
    mix = rand.rng.integers(0, 4, (_TEXTURE_PX, _TEXTURE_PX, 1)) / 3 * rand.choice(1, 1, 0.3)
    return to_bytes(first * (1 - mix) + second * mix)


def _stale_rows(canvas: Canvas, rand: RandomSource) -> Pixels:
    """Other data in the texture's place: runs of short records, zeros and noise."""
    texels, runs = _TEXTURE_PX**2, rand.integer(12, 80)
    parts = []
    for length in rand.rng.multinomial(texels, rand.rng.dirichlet(np.ones(runs))):
        record = rand.rng.integers(0, 256, (rand.choice(1, 2, 3, 4, 7, 8, 16, 997), 3), np.uint8)
        parts.append(np.resize(record * np.uint8(rand.chance(0.85)), (length, 3)))
    return np.concatenate(parts).reshape(_TEXTURE_PX, _TEXTURE_PX, 3)


def _wrong_pitch(canvas: Canvas, rand: RandomSource) -> Pixels:
    """Real picture data, read with the wrong row length and pixel format."""
    data = cv2.cvtColor(shrunk(canvas.source, rand.integer(150, 260)), cv2.COLOR_RGB2RGBA)
    texture = np.resize(data, (_TEXTURE_PX, _TEXTURE_PX, 3))
    return cast(Pixels, texture * np.uint8(rand.choice(1, 3, 5)))


def _mapped(
    canvas: Canvas, rand: RandomSource, region: Region, texture: Pixels, texel: float
) -> Pixels:
    """Repeat a texture, whose side is a power of two, over a plane fixed to the screen."""
    cos, sin = heading(rand.choice(0, rand.uniform(-0.3, 0.3), rand.angle())) / texel
    # Depth changes by less than 1 over the picture, so the horizon stays outside it.
    away = heading(rand.choice(math.pi / 2, 0, math.pi, rand.angle()))
    tilt = away * rand.choice(0, 1, 1, 1) * rand.uniform(0.5, 1.25) / canvas.size
    stretch = rand.log_uniform(0.6, 1.7)
    plane = np.array([[cos, sin, 0], [-sin * stretch, cos * stretch, 0], [*tilt, 1]])
    step = max(rand.choice(1, 1.5), math.sqrt(region.mask.size / _WARP_PIXELS))
    size = max(1, round(region.size[0] / step)), max(1, round(region.size[1] / step))
    # warpPerspective is very slow at wrapping, so project a coarse grid and interpolate it.
    steps = (np.arange(_GRID_STEPS) + 0.5) / _GRID_STEPS
    grid = np.stack(np.meshgrid(steps, steps), axis=-1) * region.size + (region.left, region.top)
    coarse = cv2.perspectiveTransform(grid - canvas.size / 2, plane) + _TEXEL_OFFSET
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


def black_region(canvas: Canvas, rand: RandomSource) -> None:
    rand.weighted({_black_surface: 6, _nan_blocks: 2.5, _black_tiles: 1.5})(canvas, rand)


def _black_surface(canvas: Canvas, rand: RandomSource) -> None:
    """A texture or a light that reads as zero; fog may lift it a little."""
    region = regions.scene_part(canvas, rand)
    canvas.fill(region, flat(rand.dark_colour(rand.choice(0, 0, 0, 14)), region.size))


def _nan_blocks(canvas: Canvas, rand: RandomSource) -> None:
    """One NaN pixel grows into a box as each blur pass of the bloom spreads it."""
    count = round(rand.log_uniform(1, 14))
    largest = rand.scaled(130, 750) / count**0.35
    centre, scatter = canvas.point(rand, 0.15), canvas.size * rand.log_uniform(0.04, 0.4)
    aspect = rand.choice(1, 1, 16 / 9, rand.log_uniform(0.6, 2))
    for index in range(count):
        height = canvas.px(largest / (rand.choice(1, 2, 4) if index else 1))
        width = max(1, round(height * aspect))
        x, y = centre + rand.rng.normal(0, 1, 2) * scatter * (index > 0)
        canvas.rectangle(x - width / 2, y - height / 2, width, height, _BLACK)


def _black_tiles(canvas: Canvas, rand: RandomSource) -> None:
    """Tiles that a lighting pass never wrote."""
    side = max(4, canvas.px(rand.choice(16, 32, 64)))
    region = regions.in_blocks(regions.scene_part(canvas, rand), side)
    canvas.fill(region, flat(_BLACK, region.size))
