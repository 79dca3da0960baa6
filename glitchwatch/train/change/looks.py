"""How a surface or a whole picture looks when it is drawn wrongly, beyond what Glitchify paints."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.core.frame import Pixels

Look = Callable[[Pixels], Any]
"""From a clean picture to one that is wrong all over."""


def surface_look(rng: Generator, other: Pixels) -> Look:
    """`other` is a picture of another scene, of the same size."""
    return _SURFACES[rng.integers(len(_SURFACES))](rng, other)


def screen_look(rng: Generator, other: Pixels) -> Look:
    return _SCREENS[rng.integers(len(_SCREENS))](rng, other)


def _flat(rng: Generator, other: Pixels) -> Look:
    colours = (255, 0, 255), (0, 0, 0), (0, 0, 0), (255, 255, 255), rng.integers(0, 2, 3) * 255
    colour = [*colours, rng.integers(0, 256, 3)][rng.integers(len(colours) + 1)]
    plain = cv2.resize(np.array([[colour]], np.uint8), other.shape[1::-1])
    return lambda _: plain


def _shaded(rng: Generator, _: Pixels) -> Look:
    """The material is lost, and its light is left."""
    mixer = np.outer(rng.uniform(0.1, 1, 3) * rng.uniform(1, 3), np.ones(3) / 3)
    return lambda picture: cv2.transform(cv2.blur(picture, (25, 25)), mixer)


def _channels(rng: Generator, _: Pixels) -> Look:
    """They are swapped, lost or inverted."""
    mixer = np.eye(4)[rng.choice(4, 3, replace=False)]
    if rng.random() < 0.3:
        mixer = np.hstack([-np.eye(3), np.full((3, 1), 255)])
    return lambda picture: cv2.transform(picture, mixer)


def _colour_space(rng: Generator, _: Pixels) -> Look:
    code = (cv2.COLOR_RGB2YUV, cv2.COLOR_YUV2RGB, cv2.COLOR_RGB2HSV)[rng.integers(3)]
    return lambda picture: cv2.cvtColor(picture, code)


def _levels(rng: Generator, _: Pixels) -> Look:
    """They overflow, or lose bits."""
    levels = np.arange(256)
    tables = (
        levels * rng.uniform(2, 6) % 256,
        levels & 0xC0,
        (levels * rng.uniform(4, 12)).clip(0, 255),
    )
    table = tables[rng.integers(len(tables))].astype(np.uint8)
    return lambda picture: cv2.LUT(picture, table)


def _noise(rng: Generator, other: Pixels) -> Look:
    cells = rng.integers(0, 256, (rng.integers(8, 200), rng.integers(8, 300), 3), np.uint8)
    if rng.random() < 0.35:
        cells = cells[0, :2][np.indices(np.array(cells.shape[:2]) // 4).sum(0) % 2]  # a chequer
    noise = cv2.resize(cells, other.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return lambda _: noise


def _stretched(rng: Generator, other: Pixels) -> Look:
    """One row or column of the texture covers everything."""
    size, at = other.shape[1::-1], rng.integers(min(other.shape[:2]))
    line = np.s_[at : at + 1] if rng.random() < 0.5 else np.s_[:, at : at + 1]
    return lambda picture: cv2.resize(picture[line], size)


def _shuffled(rng: Generator, other: Pixels) -> Look:
    height, width = other.shape[:2]
    side, reach = 2 ** rng.integers(2, 7), rng.uniform(10, 120)
    shifts = rng.uniform(-reach, reach, (height // side, width // side, 2)).astype(np.float32)
    places = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    places += cv2.resize(shifts, (width, height), interpolation=cv2.INTER_NEAREST)
    return lambda picture: cv2.remap(
        picture, places, None, cv2.INTER_NEAREST, None, cv2.BORDER_WRAP
    )


def _outlines(rng: Generator, _: Pixels) -> Look:
    kernel, gain = np.ones((2, 2), np.uint8), rng.uniform(3, 8)
    return lambda picture: cv2.convertScaleAbs(
        cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, kernel), alpha=gain
    )


_SCREENS = (_channels, _channels, _colour_space, _levels, _stretched, _shuffled, _outlines)
_SURFACES = (*[_flat] * 5, _shaded, _shaded, _noise, _noise, *_SCREENS)
