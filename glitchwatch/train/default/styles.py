"""Art styles that look like glitches and that the training games lack."""

from collections.abc import Callable
from typing import Any, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels

_Array = NDArray[Any]


def restyle(picture: Pixels, rng: Generator) -> Pixels:
    return cast(Pixels, _STYLES[rng.integers(len(_STYLES))](picture, rng))


def _neon_grid(picture: _Array, rng: Generator) -> _Array:
    """A floor of glowing lines in perspective, which shimmers towards the horizon."""
    height, width = picture.shape[:2]
    canvas = cv2.convertScaleAbs(picture, alpha=rng.uniform(0.2, 1))
    horizon = int(height * rng.uniform(0, 0.5))
    floor = canvas[horizon:]
    floor[:] = cv2.convertScaleAbs(floor, alpha=rng.choice([0, 0, 0.15, 0.6]))
    smooth = cv2.LINE_AA if rng.random() < 0.4 else cv2.LINE_8
    turn = rng.choice([rng.normal(0, 0.05), rng.uniform(0, np.pi)])
    eye, count, near = rng.uniform(2, 12), int(rng.integers(20, 70)), 1.0
    colour = rng.uniform(0.2, 1, 3) * rng.uniform(50, 255)
    for angle in (turn, turn + np.pi / 2):
        along = np.array([np.cos(angle), np.sin(angle)])
        for offset in range(-count, count):
            points = np.outer(np.linspace(-count, count, 200), along)
            points += offset * np.array([-along[1], along[0]])
            x, depth = points[points[:, 1] > near].T
            screen = np.stack([0.5 + x / depth * 0.7, eye / depth * 0.7], 1) * width
            trail = rng.random() < 0.02
            shade = rng.permutation([255, int(rng.integers(256)), 30]) if trail else colour
            weight = int(rng.integers(2, 7)) if trail else 1
            cv2.polylines(floor, [screen.astype(np.int32)], False, shade.tolist(), weight, smooth)
    return canvas


def _pixel_art(picture: _Array, rng: Generator) -> _Array:
    height, width = picture.shape[:2]
    size = int(rng.integers(2, 7))
    small = cv2.resize(picture, (width // size, height // size), interpolation=cv2.INTER_NEAREST)
    step = int(rng.integers(6, 44))
    dither = np.indices(small.shape[:2]).sum(0)[..., None] % 2 * (step // 2) * (rng.random() < 0.5)
    small = np.clip((small + dither) // step * step, 0, 255).astype(np.uint8)
    art: _Array = cv2.resize(small, (width, height), interpolation=cv2.INTER_NEAREST)
    if rng.random() < 0.25:
        art[::size] = art[::size] * rng.uniform(0.4, 0.9)  # scan lines
    return art


def _darkness(picture: _Array, rng: Generator) -> _Array:
    """Torchlight or fog of war: the picture fades to black around what is lit."""
    height, width = picture.shape[:2]
    noise = rng.normal(0, 1, (rng.integers(3, 8), rng.integers(4, 12))).astype(np.float32)
    noise[1:-1, 1:-1] += 1
    light = cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    lit = np.clip(light * (255 * rng.uniform(0.7, 4)), 0, 255).astype(np.uint8)
    return cv2.multiply(picture, cv2.merge([lit] * 3), scale=1 / 255)


def _dense_detail(picture: _Array, rng: Generator) -> _Array:
    """Small sprites and foliage with no anti-aliasing, as in a zoomed-out strategy game."""
    height, width = picture.shape[:2]
    step = int(rng.integers(2, 4))
    small = np.ascontiguousarray(picture[::step, ::step])
    below, beside = height - small.shape[0], width - small.shape[1]
    return cv2.copyMakeBorder(small, 0, below, 0, beside, cv2.BORDER_REFLECT_101)


_STYLES: tuple[Callable[[_Array, Generator], _Array], ...] = (
    _neon_grid,
    _neon_grid,
    _pixel_art,
    _pixel_art,
    _darkness,
    _dense_detail,
)
