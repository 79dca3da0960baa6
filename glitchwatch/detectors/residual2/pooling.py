"""From a frame of any size to the two grids that the network reads."""

from dataclasses import dataclass

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.residual2.evidence import AMOUNTS, REACH, Plane, evidence
from glitchwatch.detectors.residual2.shrinking import bounded, shrunk

WIDTH, HEIGHT = 320, 180  # of `detail`; `texture` is half of each
DETAIL_CHANNELS = 6  # red, green and blue, then three maxima
TEXTURE_CHANNELS = AMOUNTS + 4  # the means, then two seam measures for rows and two for columns

_BAND_PIXELS = 240_000  # filtered at once: fewer cost more calls, and more leave the cache
_SEAM_STEP = 5
_SEAM_PARTS = 5
_LOG = np.round(np.log1p(np.arange(256) / 4) / np.log1p(255 / 4) * 255).astype(np.uint8)


@dataclass(frozen=True, slots=True)
class _Cell:
    """The pixels under one cell of `detail`."""

    row_step: int  # a cell has two filtered rows, this far apart, so a tall frame costs little more
    width: int

    @staticmethod
    def of(picture: Plane) -> "_Cell":
        height, width = picture.shape[:2]
        row_step = (height + HEIGHT // 2) // (2 * HEIGHT)
        return _Cell(min(max(1, row_step), 5), min(max(1, width // WIDTH), 16))


def model_inputs(picture: Pixels) -> dict[str, Plane]:
    picture = bounded(picture)
    cell = _Cell.of(picture)
    sums, maxima, row_seams, column_seams = _by_rows(picture, cell)
    total = _by_columns(sums, 2 * cell.width).sum(1, np.uint16)
    full = 255 * 2 * cell.width
    # The root keeps a single dot in a cell apart from none.
    means = np.round(np.sqrt(np.arange(full + 1) / full) * 255).astype(np.uint8).take(total)
    peaks = cv2.LUT(_by_columns(maxima, cell.width).max(1), _LOG)

    detail = np.empty((DETAIL_CHANNELS, HEIGHT, WIDTH), np.uint8)
    detail[:3] = shrunk(picture, WIDTH, HEIGHT).transpose(2, 0, 1)
    _fill(detail[3:], peaks)
    texture = np.empty((TEXTURE_CHANNELS, HEIGHT // 2, WIDTH // 2), np.uint8)
    _fill(texture[:AMOUNTS], means)
    texture[AMOUNTS : AMOUNTS + 2] = _seam_strength(row_seams, HEIGHT // 2)[:, :, None]
    texture[AMOUNTS + 2 :] = _seam_strength(column_seams, WIDTH // 2)[:, None, :]
    return {"detail": detail, "texture": texture}


def _by_rows(picture: Plane, cell: _Cell) -> tuple[Plane, Plane, Plane, Plane]:
    """Sums and maxima over each cell's rows, and where rows and columns hold hard steps."""
    tall, wide = 4 * cell.row_step, 2 * cell.width
    rows, width = max(1, picture.shape[0] // tall), max(1, picture.shape[1] // wide) * wide
    sums = np.empty((AMOUNTS, rows, width), np.uint8)
    maxima = np.empty((DETAIL_CHANNELS - 3, 2 * rows, width), np.uint8)
    column_steps, row_seams = np.empty((rows, width), np.uint8), []
    band_rows = max(1, _BAND_PIXELS * cell.row_step // (width * tall))
    for first in range(0, rows, band_rows):
        last = min(first + band_rows, rows)
        found = evidence(_padded(picture, first * tall, last * tall, width), cell.row_step)
        for out, amount in zip(sums, found.amounts, strict=True):
            _sum_of_fours(amount, out[first:last])
        for out, peak in zip(maxima, found.peaks, strict=True):
            cv2.max(peak[::2], peak[1::2], out[2 * first : 2 * last])
        _sum_of_fours(_stepped(found.steps_across), column_steps[first:last])
        row_seams.append(_shares(_stepped(found.steps_down)))
    column_seams = _shares(cv2.transpose(column_steps)) / 4
    return sums, maxima, np.concatenate(row_seams, 1), column_seams


def _sum_of_fours(plane: Plane, out: Plane) -> None:
    """Add up rows in fours. The sums saturate, so one strong edge cannot fill a cell."""
    pairs = cv2.add(plane[::2], plane[1::2])
    cv2.add(pairs[::2], pairs[1::2], out)


def _padded(picture: Plane, top: int, bottom: int, width: int) -> Plane:
    start = max(0, top - REACH)
    band = picture[start : bottom + REACH, : width + REACH]
    above, below = start - (top - REACH), bottom + REACH - start - len(band)
    right = width + REACH - band.shape[1]
    return cv2.copyMakeBorder(band, above, below, REACH, right, cv2.BORDER_REPLICATE)


def _stepped(steps: Plane) -> Plane:
    return cv2.threshold(steps, _SEAM_STEP, 1, cv2.THRESH_BINARY)[1]


def _shares(marks: Plane) -> Plane:
    """The mean of each row in each of its parts, as part x row."""
    length = max(1, marks.shape[1] // _SEAM_PARTS)
    starts = np.linspace(0, marks.shape[1] - length, _SEAM_PARTS).astype(int)
    parts = [marks[:, start : start + length] for start in starts]
    return np.hstack([cv2.reduce(x, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for x in parts]).T / length


def _seam_strength(shares: Plane, cells: int) -> Plane:
    """The best line in each cell: overall, and in its second weakest part, as HUDs end midway."""
    lines = np.stack([shares.mean(0), np.sort(shares, 0)[1]])
    starts = np.arange(cells) * lines.shape[1] // cells
    return np.asarray(np.round(np.sqrt(np.maximum.reduceat(lines, starts, 1)) * 255), np.uint8)


def _by_columns(planes: Plane, cell_width: int) -> Plane:
    """As cell x offset in the cell x all planes' rows, since NumPy is slow on a last axis."""
    turned = cv2.transpose(planes.reshape(-1, planes.shape[2]))
    return turned.reshape(-1, cell_width, turned.shape[1])


def _fill(grids: Plane, turned: Plane) -> None:
    pooled = cv2.transpose(turned).reshape(len(grids), -1, len(turned))
    for grid, plane in zip(grids, pooled, strict=True):
        grid[:] = cv2.resize(plane, grid.shape[::-1], interpolation=cv2.INTER_LINEAR)
