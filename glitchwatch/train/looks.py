"""How a surface or a whole picture looks when it is drawn wrongly, beyond what Glitchify paints."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify import regions
from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.randomness import RandomSource
from glitchwatch.glitchify.visibility import NOTICEABLE

Change = Callable[[Pixels], Any]

_SCREEN_SHARE = 0.2  # the rest are on a surface
_LEAST_AREA = 0.015


class Look(NamedTuple):
    kind: str
    of: Change  # from a clean picture to one that is wrong all over


class Broken(NamedTuple):
    kind: str
    picture: Pixels
    shown: NDArray[np.bool_]


def with_look(clean: Pixels, rng: Generator) -> Broken | None:
    """A copy with one part drawn wrongly, or None if that cannot be seen."""
    canvas, source = Canvas(clean, None, clean), RandomSource(rng, None)
    if rng.random() < _SCREEN_SHARE:
        look, region = screen_look(rng, clean), regions.screen_part(canvas, source, whole=0.6)
    else:
        look, region = surface_look(rng, clean), regions.scene_part(canvas, source)
    broken, inside = clean.copy(), region.mask[..., None] > 0
    np.copyto(broken[region.window], look.of(clean)[region.window], where=inside)
    shown = difference(broken, clean) > NOTICEABLE
    return Broken(look.kind, broken, shown) if shown.mean() >= _LEAST_AREA else None


def surface_look(rng: Generator, other: Pixels) -> Look:
    """`other` is a picture of another scene, of the same size."""
    kind, make = _SURFACES[rng.integers(len(_SURFACES))]
    return Look(kind, make(rng, other))


def screen_look(rng: Generator, other: Pixels) -> Look:
    kind, make = _SCREENS[rng.integers(len(_SCREENS))]
    return Look(kind, make(rng, other))


def _black(rng: Generator, _: Pixels) -> Change:
    return np.zeros_like


def _flat(rng: Generator, other: Pixels) -> Change:
    colours = (255, 0, 255), (255, 255, 255), rng.permutation([255, 0, rng.choice([0, 255])])
    colour = [*colours, rng.integers(0, 256, 3)][rng.integers(len(colours) + 1)]
    plain = cv2.resize(np.array([[colour]], np.uint8), other.shape[1::-1])
    return lambda _: plain


def _shaded(rng: Generator, _: Pixels) -> Change:
    """The material is lost, and its light is left."""
    mixer = np.outer(rng.uniform(0.1, 1, 3) * rng.uniform(1, 3), np.ones(3) / 3)
    return lambda picture: cv2.transform(cv2.blur(picture, (25, 25)), mixer)


def _channels(rng: Generator, _: Pixels) -> Change:
    """They are swapped, lost or inverted."""
    mixer = np.eye(4)[rng.choice(4, 3, replace=False)]
    if rng.random() < 0.3:
        mixer = np.hstack([-np.eye(3), np.full((3, 1), 255)])
    return lambda picture: cv2.transform(picture, mixer)


def _colour_space(rng: Generator, _: Pixels) -> Change:
    code = (cv2.COLOR_RGB2YUV, cv2.COLOR_YUV2RGB, cv2.COLOR_RGB2HSV)[rng.integers(3)]
    return lambda picture: cv2.cvtColor(picture, code)


def _levels(rng: Generator, _: Pixels) -> Change:
    """They overflow, or lose bits."""
    levels = np.arange(256)
    tables = (
        levels * rng.uniform(2, 6) % 256,
        levels & 0xC0,
        (levels * rng.uniform(4, 12)).clip(0, 255),
    )
    table = tables[rng.integers(len(tables))].astype(np.uint8)
    return lambda picture: cv2.LUT(picture, table)


def _noise(rng: Generator, other: Pixels) -> Change:
    cells = rng.integers(0, 256, (rng.integers(8, 200), rng.integers(8, 300), 3), np.uint8)
    if rng.random() < 0.35:
        cells = cells[0, :2][np.indices(np.array(cells.shape[:2]) // 4).sum(0) % 2]  # a chequer
    noise = cv2.resize(cells, other.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return lambda _: noise


def _stretched(rng: Generator, other: Pixels) -> Change:
    """One row or column of the texture covers everything."""
    size, at = other.shape[1::-1], rng.integers(min(other.shape[:2]))
    line = np.s_[at : at + 1] if rng.random() < 0.5 else np.s_[:, at : at + 1]
    return lambda picture: cv2.resize(picture[line], size)


def _shuffled(rng: Generator, other: Pixels) -> Change:
    height, width = other.shape[:2]
    side, reach = 2 ** rng.integers(2, 7), rng.uniform(10, 120)
    shifts = rng.uniform(-reach, reach, (height // side, width // side, 2)).astype(np.float32)
    down, across = np.indices((height, width))
    moves: Any = cv2.resize(shifts, (width, height), interpolation=cv2.INTER_NEAREST)
    return _remapped(across + moves[..., 0], down + moves[..., 1])


def _outlines(rng: Generator, _: Pixels) -> Change:
    kernel, gain = np.ones((2, 2), np.uint8), rng.uniform(3, 8)
    return lambda picture: cv2.convertScaleAbs(
        cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, kernel), alpha=gain
    )


def _slipped(rng: Generator, other: Pixels) -> Change:
    """Rows are read at the wrong pitch, or every other band of them is displaced."""
    down, across = np.indices(other.shape[:2], np.float32)
    band = 2 ** rng.integers(0, 5)
    slip = down * rng.uniform(-6, 6) if rng.random() < 0.5 else down // band % 2 * 8 * band
    return _remapped(across + slip, down)


def _swizzled(rng: Generator, other: Pixels) -> Change:
    """Tiled memory is read as if it were linear: two bits of each address change places."""
    places = np.indices(other.shape[:2])
    for _ in range(rng.integers(1, 4)):
        (one, another), (low, high) = rng.integers(2, size=2), rng.choice(6, 2, replace=False) + 1
        differ = (places[one] >> low ^ places[another] >> high) & 1
        places[one] ^= differ << low
        places[another] ^= differ << high
    return _remapped(places[1], places[0])


def _repeated(rng: Generator, other: Pixels) -> Change:
    """A strip is drawn over and over, as where nothing clears the picture."""
    places, axis = np.indices(other.shape[:2]), rng.integers(2)
    period, start = rng.integers(4, 60), rng.integers(other.shape[axis])
    places[1 - axis] += places[axis] // period * rng.integers(-6, 7)
    places[axis] = start + places[axis] % period
    return _remapped(places[1], places[0])


def _chroma(rng: Generator, other: Pixels) -> Change:
    """The colour planes of a video are missing, swapped or misplaced."""
    way, shift = rng.integers(3), rng.integers(20, 200, 2).tolist()

    def look(picture: Pixels) -> Any:
        planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV)
        chroma = planes[..., 1:].astype(int)
        moved = 3 * np.roll(chroma, shift, (0, 1)) - 256
        planes[..., 1:] = np.clip((chroma // 8, chroma ^ 128, moved)[way], 0, 255)
        return cv2.cvtColor(planes, cv2.COLOR_YUV2RGB)

    return look


def _acne(rng: Generator, other: Pixels) -> Change:
    """A surface shadows itself, in stripes or in blocks."""
    down, across = np.indices(other.shape[:2]) / other.shape[0]
    depth = 1 + rng.uniform(0, 3) * (down if rng.random() < 0.6 else across)
    waves = sum(
        np.sin((a * across + b * down) / depth)
        for a, b in rng.normal(0, 200, (rng.integers(1, 3), 2))
    )
    light = np.where(waves > 0, 1, rng.uniform(0, 0.35))[..., None]
    return lambda picture: (picture * light).astype(np.uint8)


def _boxes(rng: Generator, other: Pixels) -> Change:
    """Leaves, sparks or glyphs are drawn with their transparent parts solid."""
    mask, side = np.zeros(other.shape[:2], np.uint8), rng.uniform(0.03, 0.15) * len(other)
    for middle in rng.random((int(0.3 * mask.size / side**2), 2)) * mask.shape[::-1]:
        sides = (side * rng.uniform(0.6, 1.3, 2)).tolist()
        corners = cv2.boxPoints((middle.tolist(), sides, rng.normal(0, 8)))
        cv2.fillConvexPoly(mask, corners.astype(np.int32), (255,))
    fill = (_black, _flat)[rng.integers(2)](rng, other)
    return lambda picture: cv2.copyTo(fill(picture), mask, picture.copy())


def _remapped(across: Any, down: Any) -> Change:
    places = np.dstack([across, down]).astype(np.float32)
    return lambda picture: cv2.remap(
        picture, places, None, cv2.INTER_NEAREST, None, cv2.BORDER_WRAP
    )


_SCREENS = (
    *(("discoloration", make) for make in (_channels, _channels, _colour_space, _levels, _chroma)),
    *(("texture_garbage", make) for make in (_stretched, _slipped, _repeated)),
    *(("stuttering", make) for make in (_shuffled, _swizzled)),
    ("broken_geometry", _outlines),
)
_SURFACES = (
    *[("black_region", _black)] * 2,
    *(("missing_texture", make) for make in (*[_flat] * 4, _shaded, _shaded, _boxes)),
    *(("texture_garbage", make) for make in (_noise, _noise, _acne)),
    *_SCREENS,
)
