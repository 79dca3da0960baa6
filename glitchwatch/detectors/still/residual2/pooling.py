"""From a frame of any size to the two grids that the network reads."""

import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.still.residual2.bands import Band
from glitchwatch.detectors.still.residual2.evidence import AMOUNTS, PEAKS
from glitchwatch.detectors.still.residual2.program import Bytes
from glitchwatch.detectors.still.residual2.shrinking import bounded, shrunk

WIDTH, HEIGHT = 320, 180  # of `detail`; `texture` is half of each
DETAIL_CHANNELS = 3 + PEAKS  # red, green and blue, then the maxima
TEXTURE_CHANNELS = AMOUNTS + 4  # the means, then two seam measures for rows and two for columns
LOG = np.round(np.log1p(np.arange(256) / 4) / np.log1p(255 / 4) * 255).astype(np.uint8)

_BAND_PIXELS = 120_000  # filtered at once: fewer cost more calls, and more leave the cache
_SEAM_PARTS = 5


@dataclass(frozen=True, slots=True)
class Cells:
    """How a picture divides into the cells of `texture`, which are two of `detail`'s each way."""

    row_step: int  # a cell has four filtered rows this far apart, so a tall frame costs little more
    width: int
    rows: int
    columns: int

    @staticmethod
    def of(height: int, width: int) -> "Cells":
        row_step = min(max(1, (height + HEIGHT // 2) // (2 * HEIGHT)), 5)
        wide = 2 * min(max(1, width // WIDTH), 16)
        return Cells(row_step, wide, max(1, height // (4 * row_step)), max(1, width // wide))

    @property
    def height(self) -> int:
        return 4 * self.row_step


def model_inputs(picture: Pixels) -> dict[str, Bytes]:
    picture = bounded(picture)
    cells = Cells.of(*picture.shape[:2])
    means, maxima, row_seams, column_seams = _pooled(picture, cells)
    detail = np.empty((DETAIL_CHANNELS, HEIGHT, WIDTH), np.uint8)
    cv2.split(shrunk(picture, WIDTH, HEIGHT), list(detail[:3]))
    _fill(detail[3:], [cv2.LUT(plane, LOG) for plane in maxima])
    texture = np.empty((TEXTURE_CHANNELS, HEIGHT // 2, WIDTH // 2), np.uint8)
    _fill(texture[:AMOUNTS], list(means))
    texture[AMOUNTS : AMOUNTS + 2] = _seam_strength(row_seams, HEIGHT // 2)[:, :, None]
    texture[AMOUNTS + 2 :] = _seam_strength(column_seams, WIDTH // 2)[:, None, :]
    return {"detail": detail, "texture": texture}


@lru_cache(maxsize=16)
def roots(full: int) -> Bytes:
    """For each sum up to `full`. The root keeps a single dot in a cell apart from none."""
    return np.asarray(np.round(np.sqrt(np.arange(full + 1) / full) * 255), np.uint8)


@lru_cache(maxsize=16)
def seam_parts(length: int) -> tuple[slice, ...]:
    """Equal parts of a line."""
    part = max(1, length // _SEAM_PARTS)
    starts = np.linspace(0, length - part, _SEAM_PARTS).astype(int).tolist()
    return tuple(slice(start, start + part) for start in starts)


def _pooled(picture: Bytes, cells: Cells) -> tuple[Bytes, Bytes, NDArray[Any], NDArray[Any]]:
    """Means and maxima over the cells, and where rows and columns hold hard steps."""
    width = cells.columns * cells.width
    means = np.empty((AMOUNTS, cells.rows, cells.columns), np.uint8)
    maxima = np.empty((PEAKS, 2 * cells.rows, 2 * cells.columns), np.uint8)
    column_steps = np.empty((cells.rows, width), np.uint8)
    row_seams = np.empty((_SEAM_PARTS, cells.rows * cells.height))
    bands = math.ceil(cells.rows / max(1, _BAND_PIXELS // (4 * width)))
    rows = math.ceil(cells.rows / bands)
    band = _band(rows, cells.row_step, width, threading.get_ident())
    for number in range(bands):
        first = min(number * rows, cells.rows - rows)  # the last may overlap the one before
        last = first + rows
        band.filter(picture, first * cells.height)
        sums = _by_offset(band.sums, cells.width).sum(0, np.uint16)
        means[:, first:last] = roots(255 * cells.width).take(sums).reshape(AMOUNTS, rows, -1)
        peaks = _by_offset(band.maxima, cells.width // 2).max(0)
        maxima[:, 2 * first : 2 * last] = peaks.reshape(PEAKS, 2 * rows, -1)
        column_steps[first:last] = band.column_steps
        row_seams[:, first * cells.height : last * cells.height] = _shares(band.row_steps)
    return means, maxima, row_seams, _shares(cv2.transpose(column_steps)) / 4


@lru_cache(maxsize=8)
def _band(rows: int, row_step: int, width: int, thread: int) -> Band:
    return Band(rows, row_step, width)


def _by_offset(planes: Bytes, cell_width: int) -> Bytes:
    """As offset in the cell x cell, since sums and maxima are slow along a short last axis."""
    return cv2.transpose(planes.reshape(-1, cell_width))


def _shares(marks: Bytes) -> NDArray[Any]:
    """The mean of each row in each of its parts, as part x row."""
    parts = [marks[:, part] for part in seam_parts(marks.shape[1])]
    sums = np.hstack([cv2.reduce(x, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for x in parts])
    return np.asarray(sums.T / parts[0].shape[1])


def _seam_strength(shares: NDArray[Any], cells: int) -> Bytes:
    """The best line in each cell: overall, and in its second weakest part, as HUDs end midway."""
    lines = np.stack([shares.mean(0), np.sort(shares, 0)[1]])
    starts = np.arange(cells) * lines.shape[1] // cells
    return np.asarray(np.round(np.sqrt(np.maximum.reduceat(lines, starts, 1)) * 255), np.uint8)


def _fill(grids: Bytes, planes: list[Bytes]) -> None:
    for grid, plane in zip(grids, planes, strict=True):
        cv2.resize(plane, grid.shape[::-1], grid, interpolation=cv2.INTER_LINEAR)
