"""Where a glitch goes: boxes, bands, planes in perspective and the picture's own surfaces."""

import math
from typing import cast

import cv2
import numpy as np

from glitchwatch.glitchify.canvas import Canvas, Region
from glitchwatch.glitchify.randomness import Points, RandomSource, heading
from glitchwatch.glitchify.surfaces import surface_at


def any_part(canvas: Canvas, rand: RandomSource, whole: float) -> Region:
    """The whole picture with probability `whole`, otherwise a part of any form."""
    if rand.chance(whole):
        return canvas.whole()
    return rand.choice(rectangle, band, scene_part)(canvas, rand)


def screen_part(canvas: Canvas, rand: RandomSource, whole: float) -> Region:
    """As `any_part`, for faults of the frame buffer, which know nothing of the scene."""
    if rand.chance(whole):
        return canvas.whole()
    return rand.choice(rectangle, band)(canvas, rand)


def rectangle(canvas: Canvas, rand: RandomSource) -> Region:
    side, aspect = rand.scaled(0.15, 0.75), rand.log_uniform(0.6, 1.6)
    half = canvas.size * (side * aspect, side / aspect) / 2
    centre = canvas.point(rand, 0.15)
    return canvas.box(*(centre - half), *(centre + half))


def band(canvas: Canvas, rand: RandomSource) -> Region:
    share = rand.scaled(0.08, 0.6)
    start = (1 - share) * rand.choice(0, 1, rand.uniform(0, 1), rand.uniform(0, 1))
    if rand.chance(0.7):
        return canvas.box(0, start * canvas.height, canvas.width, (start + share) * canvas.height)
    return canvas.box(start * canvas.width, 0, (start + share) * canvas.width, canvas.height)


def scene_part(canvas: Canvas, rand: RandomSource) -> Region:
    """What one mesh or material might cover: mostly a surface of the picture, else a plane."""
    centre, share = canvas.point(rand, 0.12), rand.scaled(0.008, 0.25)
    plane = quad(canvas, rand, centre, share)
    follow, everywhere = rand.chance(0.75), rand.chance(0.35)
    if follow and (mask := surface_at(canvas.anchor, centre, share, everywhere)) is not None:
        return Region.of(mask)
    return canvas.inside(plane)


def quad(canvas: Canvas, rand: RandomSource, centre: Points, share: float) -> Points:
    """A wall, a floor or a tilted face that covers about `share` of the picture."""
    half = math.sqrt(share * canvas.width * canvas.height) / 2
    aspect, far, skew = rand.log_uniform(0.6, 1.8), rand.uniform(0.35, 1), rand.uniform(-0.6, 0.6)
    near = 2 - far
    corners = np.array([[skew - far, -1], [skew + far, -1], [near - skew, 1], [-near - skew, 1]])
    cos, sin = heading(rand.choice(0, math.pi / 2, -math.pi / 2, rand.angle()))
    return cast(Points, centre + corners * (aspect, 1 / aspect) @ [[cos, sin], [-sin, cos]] * half)


def in_blocks(region: Region, side: int) -> Region:
    """The region as a GPU's tiles would cover it."""
    width, height = region.size
    coarse = region.mask[min(side // 2, height - 1) :: side, min(side // 2, width - 1) :: side]
    blocks = coarse.repeat(side, axis=1).repeat(side, axis=0)[:height, :width]
    return Region(region.left, region.top, np.ascontiguousarray(blocks))


def narrowed(region: Region, mask: cv2.typing.MatLike) -> Region:
    return Region(region.left, region.top, np.asarray(cv2.min(region.mask, mask), np.uint8))
