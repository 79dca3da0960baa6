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


def _isometric(picture: _Array, rng: Generator) -> _Array:
    """The picture as the ground of a strategy game, with tile edges, and black beyond the map."""
    height, width = picture.shape[:2]
    ground = np.ascontiguousarray(picture[::2, ::2])
    pitch = int(rng.integers(10, 48))
    for lines in (ground[::pitch], ground[:, ::pitch]) if rng.random() < 0.7 else ():
        lines[:] = lines * rng.uniform(0.3, 0.85)
    size = int(width * rng.uniform(0.6, 1.6))
    below, beside = (max(0, size - length) for length in ground.shape[:2])
    ground = cv2.copyMakeBorder(ground, 0, below, 0, beside, cv2.BORDER_REFLECT_101)
    x, y = rng.uniform(0.2, 0.8, 2) * (width, height)
    slant = np.array([[1, -1, x], [0.5, 0.5, y - size / 2]])
    return cv2.warpAffine(ground, slant, (width, height), flags=cv2.INTER_NEAREST)


def _cartoon(picture: _Array, rng: Generator) -> _Array:
    """Flat colours, with or without ink along the edges."""
    soft = cv2.blur(picture, (int(rng.integers(5, 15)),) * 2)
    grey = cv2.cvtColor(soft, cv2.COLOR_RGB2GRAY)
    bounds = np.quantile(grey[::8, ::8], np.linspace(0, 1, rng.integers(5, 12))[1:-1])
    zones = cv2.LUT(grey, np.searchsorted(bounds, np.arange(256)).astype(np.uint8))
    palette = np.zeros((256, 1, 3), np.uint8)
    for zone in np.unique(zones[::8, ::8]):
        palette[zone] = soft[::8, ::8][zones[::8, ::8] == zone].mean(0)
    if rng.random() < 0.3:
        palette[0] = 0  # silhouettes
    art = cv2.LUT(cv2.merge([zones] * 3), palette)
    if rng.random() < 0.5:
        pen = np.ones((int(rng.integers(2, 4)),) * 2, np.uint8)
        art[cv2.morphologyEx(zones // 2, cv2.MORPH_GRADIENT, pen) > 0] = rng.integers(0, 40)
    return cv2.blur(art, (2, 2)) if rng.random() < 0.6 else art


def _rooms(picture: _Array, rng: Generator) -> _Array:
    """A dungeon: walled rooms in the middle of nothing."""
    height, width = picture.shape[:2]
    art, wall = np.full_like(picture, rng.choice([0, 0, 12])), max(2, height // 60)
    rooms = []
    for _ in range(rng.integers(2, 7)):
        left, top = (rng.uniform(0.1, 0.5, 2) * (width, height)).astype(int)
        across, down = (rng.uniform(0.15, 0.45, 2) * (width, height)).astype(int)
        rooms.append((slice(top, top + down), slice(left, left + across)))
        walled = slice(top - wall, top + down + wall), slice(left - wall, left + across + wall)
        art[walled] = picture[walled] // 2 + 50
    for room in rooms:
        art[room] = picture[room]
    return art


def _holes(picture: _Array, rng: Generator) -> _Array:
    """Pits, doorways and windows: black that is meant, to which an artist gives a rim."""
    rows, art, holes = len(picture), picture.copy(), _tiles(picture, rng)
    lighter = rng.uniform(20, 110) + rng.normal(0, 8, 3).clip(-20, 20)
    stone = cv2.add(cv2.flip(picture, int(rng.integers(2))) // 2, (*lighter, 0))
    rim = cv2.dilate(holes, _square(rows * rng.uniform(0.015, 0.06)))
    cv2.copyTo(art // 2, cv2.dilate(rim, _square(rows * rng.uniform(0, 0.015))), art)
    cv2.copyTo(stone, rim, art)
    art[holes > 0] = rng.choice([0, 0, 0, 6])
    if rng.random() < 0.7:  # the far wall, which fades into the depth
        depth = int(rows * rng.uniform(0.02, 0.1)) + 2
        light = cv2.blur(255 - holes, (1, depth), anchor=(0, depth - 1))
        streaks = rng.integers(80, 256, (1, rng.integers(40, 200)), np.uint8)
        light = cv2.multiply(light, cv2.resize(streaks, holes.shape[::-1]), scale=1 / 255)
        cv2.copyTo(cv2.multiply(stone, cv2.merge([light] * 3), scale=1 / 255), holes, art)
    return art


def _tiles(picture: _Array, rng: Generator) -> _Array:
    """The mask of a few shapes, which may touch as the tiles of a map do."""
    size, mask = np.array(picture.shape[1::-1]), np.zeros(picture.shape[:2], np.uint8)
    corners, roughness = int(rng.choice([4, 4, 6, 6, 9, 20])), rng.choice([0, 0.1, 0.2])
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners + rng.choice([0, rng.uniform(0, 3)])
    reach = size[1] * rng.uniform(0.07, 0.22) * rng.uniform(0.7, 1.4, 2)
    middle = size * rng.uniform(0.1, 0.9, 2)
    for _ in range(rng.integers(1, 7)):
        radii = reach * (1 + roughness * rng.uniform(-1, 1, (corners, 1)))
        outline = middle + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        cv2.fillPoly(mask, [outline.astype(np.int32)], (255,))
        middle = np.clip(middle + reach * rng.choice([1, 3]) * rng.normal(0, 1, 2), 0, size)
    return mask


def _square(side: float) -> _Array:
    return np.ones((int(side) + 1,) * 2, np.uint8)


_STYLES: tuple[Callable[[_Array, Generator], _Array], ...] = (
    _neon_grid,
    _neon_grid,
    _pixel_art,
    _pixel_art,
    _darkness,
    _dense_detail,
    _isometric,
    _isometric,
    _cartoon,
    _rooms,
    _holes,
    _holes,
    _holes,
)
