"""The discrete Fourier transform (section 3.1), and two ways to resize it."""

from functools import lru_cache
from typing import Any, TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]

# In cycles a pixel. Bands are narrow at the axes, at a quarter and at a half, where patterns
# that follow the pixel grid put their energy.
_BAND_EDGES = (
    np.array([0, 2, 6, 12, 20, 30, 45, 65, 90, 120, 155, 195, 240, 260, 310, 370, 430, 495, 501])
    / 1000
)
_FADE_PIXELS = 12
_DIRECTIONS = 720
_RINGS, _POINTS_PER_RING = 4, 24


def faded(plane: NDArray[Any]) -> Floats:
    """Less its mean, and fading out, since the DFT would see the picture's borders as edges."""
    result = plane.astype(np.float32)
    result -= cv2.mean(plane)[0]
    ramp = np.sin((np.arange(_FADE_PIXELS, dtype=np.float32) + 0.5) * np.pi / 2 / _FADE_PIXELS) ** 2
    for side in (result, result[::-1], result.T, result.T[::-1]):
        side[:_FADE_PIXELS] *= ramp[:, None]
    return result


def power(plane: Floats) -> Floats:
    """|F|² by the paper's equation 1, laid out like `numpy.fft.rfft2`.

    Both sides must be even. The plane is overwritten.
    """
    rows, columns = plane.shape
    # OpenCV packs a real signal's transform into an array of the signal's own size.
    packed = cv2.dft(plane, plane)
    magnitude = np.empty((rows, columns // 2 + 1), np.float32)
    np.abs(packed[:, 1:-1].view(np.complex64), out=magnitude[:, 1:-1])
    for end in (0, -1):
        column = packed[:, end]
        half = np.abs(np.r_[column[0], np.hypot(column[1:-1:2], column[2:-1:2]), column[-1]])
        magnitude[:, end] = np.r_[half, half[-2:0:-1]]
    return cast(Floats, cv2.multiply(magnitude, magnitude, magnitude, scale=1 / plane.size))


def banded(spectrum: Floats) -> Floats:
    """Means over a grid of vertical by horizontal frequency. Mirror images give the same."""
    rows, columns = spectrum.shape
    return _bands(rows, rows) @ spectrum @ _bands(2 * columns - 2, columns).T


def polar(spectrum: Floats) -> Floats:
    """Means by ring and direction, from straight up to straight down. A line shows as a peak."""
    points = _polar_points(*spectrum.shape)
    sampled = cv2.remap(spectrum, *points, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cast(Floats, sampled.reshape(_RINGS, _POINTS_PER_RING, _DIRECTIONS).mean(axis=1))


@lru_cache(maxsize=16)
def _bands(length: int, kept: int) -> Floats:
    """Weights that average the first `kept` frequencies of a signal into bands."""
    frequencies = np.abs(np.fft.fftfreq(length))[:kept]
    low, high = _BAND_EDGES[:-1, None], _BAND_EDGES[1:, None]
    inside = (frequencies >= low) & (frequencies < high)
    # A short signal has no frequency in the narrowest bands, which then take the nearest.
    distance = np.abs(frequencies - (low + high) / 2)
    inside |= distance == distance.min(axis=1, keepdims=True)
    return cast(Floats, (inside / inside.sum(axis=1, keepdims=True)).astype(np.float32))


@lru_cache(maxsize=8)
def _polar_points(rows: int, columns: int) -> tuple[cv2.typing.MatLike, cv2.typing.MatLike]:
    angle = np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS - np.pi / 2
    radius = np.linspace(0.02, 0.5, _RINGS * _POINTS_PER_RING)[:, None]
    x, y = radius * np.cos(angle) * (2 * columns - 2), radius * np.sin(angle) * rows % rows
    return x.astype(np.float32), y.astype(np.float32)
