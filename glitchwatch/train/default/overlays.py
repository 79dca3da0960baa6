"""Things that games draw on purpose and that a model could take for glitches."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.core.frame import Pixels

_LETTERS = list(string.ascii_letters * 2 + string.digits * 3 + " " * 22 + ".:/%-")
_Colour = tuple[int, int, int]


def add_overlays(canvas: Pixels, rng: Generator) -> None:
    for _ in range(rng.integers(1, 6)):
        _OVERLAYS[rng.integers(len(_OVERLAYS))](canvas, rng)


def _colour(rng: Generator) -> _Colour:
    if rng.random() < 0.4:
        return (int(rng.integers(200, 256)),) * 3
    red, green, blue = rng.permutation(
        [255, int(rng.integers(256)), int(rng.integers(120))]
    ).tolist()
    return red, green, blue


def _region(canvas: Pixels, rng: Generator, widest: float, tallest: float) -> Pixels:
    """A view on part of the canvas, more often than not at its edge, where HUDs are."""
    height, width = canvas.shape[:2]
    across = max(8, int(width * widest * rng.uniform(0.25, 1)))
    down = max(8, int(height * tallest * rng.uniform(0.25, 1)))
    x, y = np.clip(rng.uniform(-0.3, 1.3, 2), 0, 1)
    left, top = int(x * (width - across)), int(y * (height - down))
    return canvas[top : top + down, left : left + across]


def _text(area: Pixels, rng: Generator, size: float, lines: int) -> None:
    colour, font = _colour(rng), int(rng.integers(0, 5))
    smooth = cv2.LINE_AA if rng.random() < 0.7 else cv2.LINE_8
    weight, outlined = max(1, int(size / rng.uniform(9, 20))), rng.random() < 0.3
    for line in range(lines):
        words = "".join(rng.choice(_LETTERS, rng.integers(3, 4 + area.shape[1] // size * 2)))
        at = int(size / 2), int(size * 1.5 * (line + 1))
        if outlined:
            cv2.putText(area, words, at, font, size / 28, (0, 0, 0), weight + 2, smooth)
        cv2.putText(area, words, at, font, size / 28, colour, weight, smooth)


def _caption(canvas: Pixels, rng: Generator) -> None:
    size = max(7.0, canvas.shape[0] * float(np.exp(rng.uniform(-4.6, -2.6))))
    _text(_region(canvas, rng, 0.8, 0.5), rng, size, int(rng.integers(1, 9)))


def _panel(canvas: Pixels, rng: Generator) -> None:
    area = _region(canvas, rng, rng.choice([0.3, 0.5, 1.0]), rng.choice([0.2, 0.4, 0.8]))
    ground = np.array(_colour(rng)) * rng.choice([0, 0.08, 0.15, 0.3, 0.9])
    opacity = min(1.0, rng.uniform(0.4, 1.3))
    area[:] = cv2.add(cv2.convertScaleAbs(area, alpha=1 - opacity), (*(ground * opacity), 0))
    height, width = area.shape[:2]
    size, edge = max(7.0, canvas.shape[0] * rng.uniform(0.012, 0.04)), _colour(rng)
    _text(area, rng, size, int(height / size / 1.5) + 1)
    if rng.random() < 0.6:
        cv2.rectangle(area, (1, 1), (width - 2, height - 2), edge, int(rng.integers(1, 4)))
    if rng.random() < 0.3:
        area[int(size * 1.8) :: int(size * 1.5) * int(rng.integers(1, 3))] = edge


def _bars(canvas: Pixels, rng: Generator) -> None:
    area = _region(canvas, rng, 0.45, 0.12)
    for bar in np.array_split(area, rng.integers(1, 4)):
        filled = bar[: max(1, len(bar) * 2 // 3)]
        filled //= 5
        filled[1:-1, 1 : int(area.shape[1] * rng.uniform(0.2, 1))] = _colour(rng)
        if rng.random() < 0.4:
            filled[:, :: rng.integers(6, 40)] = 0


def _dial(canvas: Pixels, rng: Generator) -> None:
    """A speedometer, radar or crosshair."""
    area, colour = _region(canvas, rng, 0.3, 0.4), _colour(rng)
    centre = np.array(area.shape[1::-1]) // 2
    radius, inner, weight = centre.min() - 2, rng.uniform(0.3, 0.95), int(rng.integers(1, 4))
    cv2.circle(area, centre.tolist(), int(radius), colour, weight, cv2.LINE_AA)
    for angle in np.linspace(0, 2 * np.pi, rng.choice([4, 12, 24, 40]), endpoint=False):
        reach = np.array([np.cos(angle), np.sin(angle)]) * radius
        ends = np.array([centre + reach * inner, centre + reach]).astype(int).tolist()
        cv2.line(area, ends[0], ends[1], colour, weight, cv2.LINE_AA)


def _particles(canvas: Pixels, rng: Generator) -> None:
    """Stars, snow, sparks or rain."""
    height, width = canvas.shape[:2]
    layer, colour = np.zeros_like(canvas), np.array(_colour(rng))
    fall = rng.normal((0, 1), 0.3) * height * rng.choice([0, 0, 0.005, 0.03])
    for start in rng.uniform(0, (width, height), (rng.integers(30, 500), 2)):
        ends = np.array([start, start + fall * rng.uniform(0.4, 1.3)]).astype(int).tolist()
        shade = (colour * rng.uniform(0.15, 0.9)).tolist()
        cv2.line(layer, ends[0], ends[1], shade, int(rng.choice([1, 1, 1, 2, 3])), cv2.LINE_AA)
    cv2.add(canvas, layer, canvas)


def _icons(canvas: Pixels, rng: Generator) -> None:
    """A row of framed inventory slots or portraits."""
    side = max(8, int(canvas.shape[0] * rng.uniform(0.04, 0.12)))
    area, edge = _region(canvas, rng, 0.7, 0.4), _colour(rng)
    for top in range(0, area.shape[0] - side, side + 4):
        for left in range(0, area.shape[1] - side, side + 4):
            art = cv2.resize(_region(canvas, rng, 0.2, 0.3), (side, side))
            area[top : top + side, left : left + side] = art[..., rng.permutation(3)]
            cv2.rectangle(area, (left, top), (left + side, top + side), edge)


_OVERLAYS: tuple[Callable[[Pixels, Generator], None], ...] = (
    _caption,
    _caption,
    _panel,
    _panel,
    _bars,
    _dial,
    _particles,
    _icons,
)
