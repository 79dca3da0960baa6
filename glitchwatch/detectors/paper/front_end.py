"""The front end "paper-1": every feature that the first paper's specialists choose from.

Where the paper concatenates patches by place, these are ordered by rank, so that a linear model
meets a glitch in the same columns wherever it falls. docs/paper.md gives the reasons.
"""

import math
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.detectors.paper import anomaly, hog, spectrum
from glitchwatch.detectors.paper.spectrum import Floats

_MAX_PIXELS = 1280 * 720
_SHORTEST_SIDE = 64
_FAST_SIDES = sorted(
    2**twos * 3**threes * 5**fives
    for twos in range(1, 15)
    for threes in range(7)
    for fives in range(5)
)
_POWER_FLOOR = np.float32(0.1)  # about what rounding to bytes adds
_HOG_SIZE, _HOG_PATCH = (256, 144), 8
_PICTURE_SIZE = 64, 36
_ANOMALY_SIZE = 64, 36
_PEAK_HEIGHTS = 5, 30
_CELL_COUNTS = np.array([1, 4, 12, 32, 64, 128, 256, 512, 1024, 2304])
_RANKS = [0, 1, 2, 3, 5, 8, 13, 23, 49]
_SQUARE_ROOTS = np.sqrt(np.arange(256, dtype=np.float32) * 255)


def model_inputs(picture: Pixels) -> dict[str, NDArray[Any]]:
    picture = _working_size(picture)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    # Colour at half size, which is all that video keeps of it.
    half = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    _, *colour = cv2.split(cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb))
    small = _shrunk(half, _HOG_SIZE)
    thumbnail = cv2.resize(small, _PICTURE_SIZE, interpolation=cv2.INTER_AREA)
    return {
        **_spectra(grey, colour),
        "hog": _square_patches(small),
        "strips": _strip_patches(grey),
        **_anomalies(picture),
        "picture": thumbnail.transpose(2, 0, 1),
    }


def _working_size(picture: Pixels) -> Pixels:
    """No larger than 720p, which bounds the cost, and large enough for every feature."""
    height, width = picture.shape[:2]
    scale = min(1, math.sqrt(_MAX_PIXELS / (height * width)))
    size = tuple(max(_SHORTEST_SIDE, round(side * scale)) for side in (width, height))
    if size == (width, height):
        return np.ascontiguousarray(picture)
    return cast(Pixels, cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR))


def _shrunk(picture: NDArray[Any], size: tuple[int, int]) -> Pixels:
    """Averaging is only quick by whole factors."""
    sampled = cv2.resize(picture, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cast(Pixels, cv2.resize(sampled, size, interpolation=cv2.INTER_AREA))


def _spectra(grey: NDArray[Any], colour: list[NDArray[Any]]) -> dict[str, Floats]:
    """Of brightness and of colour. The grids keep only their shape; their levels go apart."""
    grids, rays = [], []
    for power in (_power(grey), _power(colour[0]) + _power(colour[1])):
        power += _POWER_FLOOR
        # A lone peak moves the log of a mean, and hardly the mean of the logs.
        log_of_mean = np.log(spectrum.banded(power))
        logs = np.log(power, out=power)
        grids += [spectrum.banded(logs), log_of_mean]
        rays.append(_ranked_rays(spectrum.polar(logs)))
    levels = np.mean(grids, axis=(1, 2))
    return {"spectrum": grids - levels[:, None, None], "levels": levels, "rays": np.array(rays)}


def _power(plane: NDArray[Any]) -> Floats:
    """Of the middle of the plane, cut to sides that transform quickly."""
    sides = [max(side for side in _FAST_SIDES if side <= length) for length in plane.shape]
    top, left = ((length - side) // 2 for length, side in zip(plane.shape, sides, strict=True))
    return spectrum.power(spectrum.faded(plane[top:, left:][: sides[0], : sides[1]]))


def _ranked_rays(rings: Floats) -> Floats:
    """How far the directions stand out from their neighbours, in each ring and in all at once."""
    rings = np.vstack([rings, rings.mean(axis=0)])
    relief = rings - cv2.blur(rings, (21, 1), borderType=cv2.BORDER_REFLECT)
    # Within two degrees of the axes lie the lines of every interface.
    oblique = np.hstack([relief[:, 8:352], relief[:, 368:712]])
    return _ranked(oblique, [0, 1, 3, 7, 15, 31, 63, 127, 343, 623, 679])


def _square_patches(small: Pixels) -> Floats:
    """By orientation, and by strongest oblique one. Square roots bring out shapes in the dark."""
    raw = hog.histograms(cv2.LUT(small, _SQUARE_ROOTS), _HOG_PATCH).reshape(-1, hog.BINS)
    unit = hog.normalised(raw, floor=2)
    oblique = [1, 2, 3, 6, 7, 8]
    rows = [
        *unit.T,
        unit[:, oblique].max(1),
        np.log1p(raw[:, oblique].max(1)),
        -np.log1p(raw.sum(1)),
    ]
    return _ranked(np.array(rows), [0, 3, 9, 24, 59, 143, 287, 431])


def _strip_patches(grey: NDArray[Any]) -> Floats:
    """Rows and columns, whichever has the stronger seams first."""
    both = [_seams(grey[:, ::4]), _seams(np.ascontiguousarray(grey[::4]).T)]
    return np.array(sorted(both, key=lambda seams: -float(seams[:, 0, :2].sum())))


def _seams(grey: NDArray[Any]) -> Floats:
    rows = np.ascontiguousarray(grey, np.int16)
    steps = rows[1:] - rows[:-1]
    # The step at a tear varies along it, unlike the step at the edge of a plain panel.
    result = []
    for gradient in (steps, steps[:, 1:] - steps[:, :-1]):
        shares = np.sort(hog.strips(np.abs(gradient), floor=2), axis=1)
        result.append(_ranked(np.array([shares.mean(axis=1), *shares.T[[3, 8, 12]]]), _RANKS))
    return np.array(result)


def _anomalies(picture: Pixels) -> dict[str, NDArray[Any]]:
    """Maps of what dilation adds, and of how many pixels in 255 are low peaks and high ones."""
    measure = anomaly.anomaly_root(picture)
    heights = anomaly.above_dilation(measure)
    layers: list[NDArray[Any]] = [anomaly.below_dilation(measure)]
    layers += [cv2.threshold(heights, low, 255, cv2.THRESH_BINARY)[1] for low in _PEAK_HEIGHTS]
    means = np.array([_cell_means(layer) for layer in layers])
    highest = np.sort(means.reshape(len(layers), -1), axis=1)[:, ::-1].cumsum(axis=1)
    maps = np.ceil(means).astype(np.uint8)
    return {
        "anomaly": maps,
        "anomaly_ranks": np.log1p(highest[:, _CELL_COUNTS - 1] / _CELL_COUNTS).astype(np.float32),
        "anomaly_hog": hog.histograms(maps[0], 4).transpose(2, 0, 1),
    }


def _cell_means(plane: NDArray[Any]) -> NDArray[np.float64]:
    y, x = (
        np.linspace(0, length, cells + 1).astype(int)
        for length, cells in zip(plane.shape, _ANOMALY_SIZE[::-1], strict=True)
    )
    sums = np.diff(np.diff(cv2.integral(plane)[np.ix_(y, x)], axis=0), axis=1)
    return np.asarray(sums / np.outer(np.diff(y), np.diff(x)))


def _ranked(rows: Floats, ranks: list[int]) -> Floats:
    """Each row's values at these ranks, the largest being rank 0."""
    return np.sort(rows, axis=1)[:, ::-1][:, ranks]
