"""What games do to a picture on purpose, and what must not pass for a glitch."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.core.frame import Pixels
from glitchwatch.train.default.overlays import add_overlays

Effect = Callable[[Pixels, float], Any]
"""Takes a picture, and how strong the effect is now, up to 1."""

_FIRE = (255, 190, 90), (255, 240, 200), (255, 120, 30), (150, 200, 255), (255, 255, 255)
_SMALL = 80, 45
_DOWN, _ACROSS = np.mgrid[0:1:45j, 0:1.78:80j]


def passing_effect(rng: Generator, other: Pixels) -> Effect:
    """`other` is a picture of another scene, of the same size."""
    return _PASSING[rng.integers(len(_PASSING))](rng, other)


def staying_effect(rng: Generator, other: Pixels) -> Effect:
    return _STAYING[rng.integers(len(_STAYING))](rng, other)


def burst(rng: Generator, other: Pixels) -> Effect:
    return _BURSTS[rng.integers(len(_BURSTS))](rng, other)


def _cloud(rng: Generator, radius: float, rough: float, middle: Any = None) -> Any:
    """From 0 to 1: a blob, with a ragged edge if it is rough."""
    y, x = rng.uniform((0.2, 0.2), (0.9, 1.6)) if middle is None else middle
    blob = np.exp(-(((_DOWN - y) ** 2 + (_ACROSS - x) ** 2 * rng.uniform(0.4, 2)) / radius**2))
    for size in 6, 14, 40:
        noise = cv2.resize(rng.random((size // 2, size)), _SMALL, interpolation=cv2.INTER_CUBIC)
        blob *= 1 + rough * (noise - 0.5)
    return blob.clip(0, 1)


def _layer(shares: Any, colour: Any, like: Pixels) -> Any:
    return cv2.resize((shares[..., None] * colour).clip(0, 255).astype(np.uint8), like.shape[1::-1])


def _covered(picture: Pixels, shares: Any, colour: Any) -> Any:
    left = cv2.multiply(picture, _layer(1 - shares, np.full(3, 255), picture), scale=1 / 255)
    return cv2.add(left, _layer(shares, colour, picture))


def popup(rng: Generator, other: Pixels) -> Effect:
    """Drawing it on black and on white gives its colours and its opacity."""
    seed, light = rng.integers(2**32), rng.choice([1, 1, 1, rng.uniform(0.2, 0.7)])
    on_black, on_white = np.zeros_like(other), np.full_like(other, round(255 * light))
    for canvas in on_black, on_white:
        add_overlays(canvas, np.random.default_rng(seed))
    clear = cv2.subtract(on_white, on_black)

    def shown(picture: Pixels, strength: float) -> Any:
        whole = cv2.add(cv2.multiply(picture, clear, scale=1 / 255), on_black)
        return cv2.addWeighted(whole, strength, picture, 1 - strength, 0)

    return shown


def _explosion(rng: Generator, _: Pixels) -> Effect:
    radius, rough, heat = rng.uniform(0.06, 0.45), rng.uniform(0, 1.4), rng.uniform(0.6, 4)
    colour = np.array(
        _FIRE[rng.integers(len(_FIRE))] if rng.random() < 0.7 else rng.integers(60, 256, 3)
    )
    middle = rng.uniform((0.2, 0.2), (0.9, 1.6))
    return lambda picture, strength: cv2.add(
        picture, _layer(_cloud(rng, radius, rough, middle) * heat * strength, colour, picture)
    )


def _smoke(rng: Generator, _: Pixels) -> Effect:
    cloud = _cloud(rng, rng.uniform(0.1, 0.5), 1) * rng.uniform(0.5, 0.95)
    colour = np.array((120, 10, 10) if rng.random() < 0.3 else (rng.integers(40, 220),) * 3)
    return lambda picture, strength: _covered(picture, cloud * strength, colour)


def _lamp(rng: Generator, _: Pixels) -> Effect:
    """A muzzle's light on the walls, or a light that is switched."""
    reach = _cloud(rng, rng.uniform(0.25, 2), 0.2) * rng.uniform(0.1, 0.6)
    colour = np.array(_FIRE[rng.integers(len(_FIRE))])
    return lambda picture, strength: cv2.add(
        picture, cv2.multiply(picture, _layer(reach, colour, picture), scale=strength / 128)
    )


def _tint(rng: Generator, _: Pixels) -> Effect:
    """Damage or a pickup, over all of the picture or at its edges."""
    colours = (255, 0, 0), (255, 0, 0), (255, 220, 100), (255, 255, 255), rng.integers(0, 256, 3)
    edges = ((2 * _DOWN - 1) ** 2 + (_ACROSS / 0.89 - 1) ** 2) * rng.uniform(0.15, 0.45)
    side = _cloud(rng, rng.uniform(0.3, 0.7), 0.3, rng.integers(0, 3, 2) * (0.5, 0.89)) * 0.7
    shares = (edges, side, np.full_like(edges, rng.uniform(0.08, 0.4)))[rng.integers(3)]
    colour = np.array(colours[rng.integers(len(colours))])
    return lambda picture, strength: _covered(picture, shares * strength, colour)


def _muzzle(rng: Generator, other: Pixels) -> Effect:
    """A star or a ball of fire, with a sharp edge."""
    size = np.array(other.shape[1::-1])
    middle, radius = rng.uniform((0.25, 0.3), (0.75, 0.9)) * size, rng.uniform(0.06, 0.28) * size[1]
    spikes, colour = rng.choice([0, rng.uniform(0.2, 0.7)]), np.array(_FIRE[rng.integers(4)])
    colour = (colour + rng.uniform(0, 0.5) * (255 - colour)).tolist()
    angles, blur = np.linspace(0, 2 * np.pi, 28, endpoint=False), int(rng.choice([1, 1, 5, 11]))

    def shown(picture: Pixels, _: float) -> Any:
        reach = radius * (1 - spikes * rng.random(len(angles)))
        outline = (middle + np.c_[np.cos(angles), np.sin(angles)] * reach[:, None]).astype(np.int32)
        return cv2.max(
            picture, cv2.blur(cv2.fillPoly(np.zeros_like(picture), [outline], colour), (blur, blur))
        )

    return shown


def _hit(rng: Generator, other: Pixels) -> Effect:
    """A figure is tinted as it takes damage."""
    shape = _layer(_cloud(rng, rng.uniform(0.06, 0.2), 1), np.full(3, 255), other)[..., 0] > 100
    kept, lift = rng.uniform(0.3, 0.7), rng.choice([0, 120])
    tint = np.c_[np.diag([1, kept, kept]), np.array([1, *[rng.integers(2)] * 2]) * lift]
    return lambda picture, _: cv2.copyTo(
        cv2.transform(picture, tint), shape.astype(np.uint8), picture.copy()
    )


def _lightning(rng: Generator, _: Pixels) -> Effect:
    gain, lift = rng.uniform(1, 1.7), rng.uniform(15, 90)
    return lambda picture, _: cv2.convertScaleAbs(picture, alpha=gain, beta=lift)


def _beam(rng: Generator, other: Pixels) -> Effect:
    """A laser, a tracer or lightning, with its glow."""
    size = np.array(other.shape[1::-1])
    ends, colour = rng.uniform(0, size, (2, 2)), (rng.uniform(0.3, 1, 3) * 255).tolist()
    kinks, width = rng.choice([0, 0, 12]), int(rng.integers(2, 14))

    def shown(picture: Pixels, strength: float) -> Any:
        path = (np.linspace(ends[0], ends[1], 10) + rng.normal(0, kinks, (10, 2))).astype(np.int32)
        glow = cv2.polylines(np.zeros_like(picture), [path], False, colour, width)
        return cv2.addWeighted(picture, 1, cv2.blur(glow, (width, width)), 1.5 * strength, 0)

    return shown


def _fade(rng: Generator, other: Pixels) -> Effect:
    target = (other, np.zeros_like(other), np.full_like(other, 255))[rng.integers(3)]
    step, share = rng.uniform(0.08, 0.3), 0.0

    def faded(picture: Pixels, _: float) -> Any:
        nonlocal share
        share = min(1, share + step)
        return cv2.addWeighted(picture, 1 - share, target, share, 0)

    return faded


def _jerk(rng: Generator, other: Pixels) -> Effect:
    """The camera shakes or zooms, perhaps with a blur."""
    height, width = other.shape[:2]
    zoom, shakes = rng.choice([1.05, 1.05, rng.uniform(1, 2.5)]), rng.random() < 0.5
    smear = int(rng.choice([1, 1, 9, 21])), int(rng.choice([1, 1, 9]))
    offset = rng.normal(0, 1, 3)

    def moved(picture: Pixels, strength: float) -> Any:
        angle, *shift = (rng.normal(0, 1, 3) if shakes else offset) * strength
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), 2 * angle, zoom**strength)
        turn[:, 2] += np.array(shift) * height / 30
        return cv2.blur(
            cv2.warpAffine(picture, turn, (width, height), borderMode=cv2.BORDER_REFLECT), smear
        )

    return moved


def _sprite(rng: Generator, other: Pixels) -> Effect:
    """A figure, a weapon or a map appears."""
    cloud = _cloud(rng, rng.uniform(0.05, 0.2), 1)
    shape = (_layer(cloud, np.full(3, 255), other)[..., 0] > 100).astype(np.uint8)
    return lambda picture, _: cv2.copyTo(other, shape, picture.copy())


_PASSING = (*[_explosion, _lamp, _tint] * 3, _jerk, _jerk, _beam, _smoke, popup)
_BURSTS = (*[_muzzle, _lightning, _jerk] * 2, _explosion, _beam, _hit)
_STAYING = (*[popup] * 6, _fade, _fade, _jerk, _sprite, _lamp, _tint, _smoke, _explosion)
