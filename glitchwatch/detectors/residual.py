"""The front end `residual-1`: pixel-level evidence, pooled to one small fixed grid.

Shrinking a frame erases dots, thin lines and seams, and a network cannot afford to look at every
pixel. So cheap uint8 filters look at every pixel, and the network sees their mean and maximum in
each cell of the grid, beside the cell's colour.
"""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.shrinking import bounded, shrunk

WIDTH, HEIGHT = 320, 180
CHANNELS = 16  # red, green and blue come first

_RIDGE_REACH = 3  # a line up to this thick is a ridge all the way across
_HALO = _RIDGE_REACH
_MAX_CELL = 8
_CONTRAST_CAP = 255 // _MAX_CELL  # one strong edge cannot fill a cell, and sums fit in a byte
_BAND_PIXELS = 200_000  # bands that stay in the cache are twice as fast as whole frames
_LOG = np.round(np.log1p(np.arange(256) / 4) / np.log1p(255 / 4) * 255).astype(np.uint8)

_Plane: TypeAlias = NDArray[Any]


def model_inputs(picture: Pixels) -> dict[str, NDArray[Any]]:
    picture = bounded(picture)
    planes = np.empty((CHANNELS, HEIGHT, WIDTH), np.uint8)
    planes[:3] = shrunk(picture, WIDTH, HEIGHT).transpose(2, 0, 1)
    for out, pooled in zip(planes[3:], _pooled_evidence(picture), strict=True):
        out[:] = cv2.resize(pooled, (WIDTH, HEIGHT), interpolation=cv2.INTER_LINEAR)
    return {"planes": planes}


def _pooled_evidence(picture: _Plane) -> list[_Plane]:
    cell_height = min(max(1, round(picture.shape[0] / HEIGHT)), _MAX_CELL)
    cell_width = min(max(1, round(picture.shape[1] / WIDTH)), _MAX_CELL)
    rows, columns = picture.shape[0] // cell_height, picture.shape[1] // cell_width
    height, width = rows * cell_height, columns * cell_width
    band_height = max(1, _BAND_PIXELS // (width * cell_height)) * cell_height
    sums, maxima = [], []
    for top in range(0, height, band_height):
        bottom, start = min(top + band_height, height), max(0, top - _HALO)
        inside, cells = slice(top - start, bottom - start), (-1, cell_height, width)
        amounts, peaks = _evidence(picture[start : bottom + _HALO, :width])
        sums.append([_capped(a[inside]).reshape(cells).sum(1, np.uint8) for a in amounts])
        maxima.append([peak[inside].reshape(cells).max(1) for peak in peaks])
    gain = 255 / (_CONTRAST_CAP * cell_height * cell_width)
    return [
        *(
            cv2.convertScaleAbs(_by_column(bands, columns).sum(1, np.uint16), alpha=gain).T
            for bands in zip(*sums, strict=True)
        ),
        *(
            cv2.LUT(_by_column(bands, columns).max(1), _LOG).T
            for bands in zip(*maxima, strict=True)
        ),
    ]


def _capped(plane: _Plane) -> _Plane:
    return cv2.threshold(plane, _CONTRAST_CAP, 0, cv2.THRESH_TRUNC)[1]


def _by_column(bands: tuple[_Plane, ...], columns: int) -> _Plane:
    """Join the bands as column x offset in the cell x row, since NumPy is slow on a last axis."""
    turned = cv2.transpose(np.concatenate(bands))
    return turned.reshape(columns, -1, turned.shape[1])


def _evidence(band: _Plane) -> tuple[list[_Plane], list[_Plane]]:
    """The planes whose mean matters, and those whose maximum does."""
    luma = _Neighbours(cv2.cvtColor(band, cv2.COLOR_RGB2GRAY))
    across, down = luma.difference(1, 0), luma.difference(0, 1)
    edges = cv2.max(across, down)
    flat = cv2.threshold(edges, 0, 255, cv2.THRESH_BINARY_INV)[1]
    beside, below = _Neighbours(across), _Neighbours(down)
    steps = beside.above(2, 0), below.above(0, 2)
    zigzags = beside.least(-1, 0), below.least(0, -1)  # unlike the pixels on both sides
    ridges = luma.ridge(_RIDGE_REACH, 0), luma.ridge(0, _RIDGE_REACH)
    dots = cv2.min(cv2.min(*ridges), luma.ridge(_RIDGE_REACH, _RIDGE_REACH))
    amounts = [across, down, flat, *steps, *zigzags, *ridges, dots]
    return amounts, [edges, cv2.max(*ridges), dots]


class _Neighbours:
    """Compares each pixel of a plane with those at an offset from it."""

    def __init__(self, plane: _Plane) -> None:
        self._plane = plane
        reach = _RIDGE_REACH
        self._padded = cv2.copyMakeBorder(plane, reach, reach, reach, reach, cv2.BORDER_REPLICATE)

    def difference(self, x: int, y: int) -> _Plane:
        return cv2.absdiff(self._plane, self._at(x, y))

    def least(self, x: int, y: int) -> _Plane:
        return cv2.min(self._plane, self._at(x, y))

    def above(self, x: int, y: int) -> _Plane:
        """By how much the pixel exceeds both neighbours. Of differences, that is a hard step."""
        return cv2.subtract(self._plane, cv2.max(self._at(x, y), self._at(-x, -y)))

    def ridge(self, x: int, y: int) -> _Plane:
        """By how much the pixel is brighter, or darker, than both neighbours."""
        below = cv2.subtract(cv2.min(self._at(x, y), self._at(-x, -y)), self._plane)
        return cv2.max(self.above(x, y), below)

    def _at(self, x: int, y: int) -> _Plane:
        height, width = self._plane.shape
        top, left = _RIDGE_REACH + y, _RIDGE_REACH + x
        return self._padded[top : top + height, left : left + width]
