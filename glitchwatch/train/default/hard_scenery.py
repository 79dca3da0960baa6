"""Common scenery that the train games lack: planks pass for stray lines, and mist for glare."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.core.frame import Pixels

_SIDE = 512  # of the texture, which repeats
_WOOD = np.array([150, 98, 55])


def with_hard_scenery(picture: Pixels, rng: Generator) -> Pixels:
    return (with_surface if rng.random() < 0.6 else with_mist)(picture, rng)


def with_mist(picture: Pixels, rng: Generator) -> Pixels:
    """What is far fades into a pale sky, and what is near stays clear."""
    distance: Any = (
        rng.normal(0, 0.3, (4, 6)) + np.linspace(1, 0, 4)[:: rng.choice([1, 1, -1]), None]
    )
    distance = cv2.resize(distance, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    share = np.clip((distance - np.median(distance)) * rng.choice([1.5, 3, 40]) + 0.5, 0, 1)
    pale = rng.choice([255, rng.uniform(170, 255)]) - rng.choice([0, 40]) * rng.random(3)
    near = 255 * (picture / 255) ** rng.uniform(0.5, 1)
    return np.asarray(near + (pale - near) * share[..., None], np.uint8)


def with_surface(picture: Pixels, rng: Generator) -> Pixels:
    """The picture becomes planks, bricks or tiles, below a horizon or all over."""
    height, width = picture.shape[:2]
    ground = cv2.warpPerspective(
        _boards(picture, rng),
        _slant(width, height, rng),
        (width, height),
        flags=cv2.WARP_INVERSE_MAP | int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR])),
        borderMode=cv2.BORDER_WRAP,
    )
    shade = cv2.resize(rng.uniform(0.6, 1.15, (3, 4)).astype(np.float32), (width, height))
    art = np.asarray(np.clip(ground * shade[..., None], 0, 255), np.uint8)
    horizon = max(0, int(height * rng.uniform(-0.3, 0.5)))
    art[:horizon] = picture[:horizon]
    return art


def _boards(picture: Pixels, rng: Generator) -> Any:
    """Rows of boards, each with its own tone, and with a grain along them."""
    across = int(rng.choice([8, 16, 16, 32, 64]))
    along = min(_SIDE, across * int(rng.choice([1, 2, 4, 16, 64, 64])))
    rows, columns = np.indices((_SIDE, _SIDE))
    starts = rng.integers(along, size=_SIDE // across) * (along > across)
    columns = (columns + starts[rows // across]) % _SIDE
    tones = rng.normal(1, rng.uniform(0.02, 0.2), (_SIDE // across, _SIDE // along))
    streaks = rng.normal(0, rng.uniform(0.03, 0.25), (_SIDE, rng.choice([4, 8, 24, 200])))
    light = tones[rows // across, columns // along] + cv2.resize(streaks, (_SIDE, _SIDE))
    seam = rng.integers(1, 2 + across // 12)
    light[(rows % across < seam) | (columns % along < seam)] *= rng.choice([0.3, 0.5, 0.7, 1.4])
    own = picture[rng.integers(picture.shape[0]), rng.integers(picture.shape[1])] * 0.7 + 30
    colour = _WOOD * rng.uniform(0.5, 1.3) + rng.normal(0, 8, 3) if rng.random() < 0.6 else own
    return np.clip(light[..., None] * colour, 0, 255).astype(np.uint8)


def _slant(width: int, height: int, rng: Generator) -> Any:
    """From the picture to the texture: at any angle, seen from above or in perspective."""
    angle, scale = rng.uniform(0, np.pi), rng.uniform(0.6, 1.6) * 480 / height
    turn = cv2.getRotationMatrix2D((0, 0), np.degrees(angle), scale)
    depth = rng.choice([0, rng.uniform(0.3, 2)]) / height
    view = [[1, 0, -width / 2], [0, rng.uniform(1, 2), 0], [0, depth, 1 - 0.3 * depth * height]]
    return np.vstack([turn, [0, 0, 1]]) @ np.array(view)
