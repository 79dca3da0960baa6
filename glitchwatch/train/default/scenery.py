"""Makes a few games look like many: framing, grading and capture, none of it a glitch."""

from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.samples import through_h264

_Array = NDArray[Any]


def reframe(layers: Sequence[Pixels], rng: Generator, zoom: float) -> list[Pixels]:
    """Crop, mirror and rescale pictures of one size, all alike."""
    height, width = layers[0].shape[:2]
    if rng.random() < 0.5:
        aspect = rng.choice([16 / 9, 16 / 9, 16 / 10, 4 / 3, 21 / 9])
        down = max(1, int(min(height, width / aspect) * rng.uniform(1 / zoom, 1)))
        across = max(1, int(down * aspect))
        top, left = rng.integers(height - down + 1), rng.integers(width - across + 1)
        layers = [layer[top : top + down, left : left + across] for layer in layers]
        height, width = down, across
    # Most keep their pixels. Were clean pictures mostly resampled, aliasing would mean a glitch.
    rows = rng.choice([height, 720, 1080, int(rng.integers(360, 1000))], p=[0.56, 0.14, 0.18, 0.12])
    rows = int(np.clip(rows, 240, 1080))
    size = int(np.clip(width * rows / height, 240, 2560)), rows
    method = rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST], p=[0.3, 0.35, 0.35])
    resized: list[_Array] = [cv2.resize(x, size, interpolation=int(method)) for x in layers]
    return [cast(Pixels, cv2.flip(x, 1)) for x in resized] if rng.random() < 0.5 else resized


def regrade(layers: Sequence[Pixels], rng: Generator, hue: bool) -> list[Pixels]:
    """Another art direction for all of the pictures: palette, exposure, sharpness, black bars."""
    graded: list[_Array] = list(layers)
    if rng.random() < 0.6:
        saturation = rng.uniform(0.4, 1.35)
        mix = saturation * np.eye(3) + (1 - saturation) / 3
        # Seldom, or the network would learn that a magenta hill or a green sky is usual.
        if hue and rng.random() < 0.1:
            mix = mix[rng.permutation(3)]
        mix *= rng.uniform(0.85, 1.15, (3, 1))
        levels = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.3)) * rng.uniform(0.7, 1.3)
        curve = np.clip(levels * 255, 0, 255).astype(np.uint8)
        graded = [cv2.LUT(cv2.transform(x, mix), curve) for x in graded]
    if rng.random() < 0.25:
        gain = rng.uniform(0.3, 1.5)
        graded = [cv2.addWeighted(x, 1 + gain, cv2.blur(x, (3, 3)), -gain, 0) for x in graded]
    return graded


def letterbox(picture: Pixels, rng: Generator) -> NDArray[np.bool_]:
    """Black out two opposite edges, or all four, and return where."""
    bars = np.zeros(picture.shape[:2], np.bool_)
    for side in [[bars], [bars.T], [bars, bars.T]][rng.choice(3, p=[0.5, 0.35, 0.15])]:
        depth = max(1, int(len(side) * rng.uniform(0.02, 0.15)))
        side[:depth] = side[-depth:] = True
    picture[bars] = 0
    return bars


def recapture(picture: Pixels, rng: Generator) -> Pixels:
    """Scaling and compression. It comes after painting, or sharpness would give glitches away."""
    result: _Array = picture
    if rng.random() < 0.1:
        scale = rng.uniform(0.55, 0.95)
        result = cv2.resize(result, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    chance = rng.random()
    if chance < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 96))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", result, quality)[1], cv2.IMREAD_COLOR)
        return cast(Pixels, decoded)
    return through_h264(result, int(rng.integers(16, 30))) if chance < 0.35 else result
