"""The pixel-wise anomaly measure of a graph Laplacian over the colours (section 3.3)."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels

ROOT_SCALE = 0.4  # keeps both coordinates of the measure within a signed byte
_BAND_ROWS = 24  # working in the processor's cache is several times faster
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def laplacian(means: NDArray[np.float64]) -> NDArray[np.float64]:
    """The normalised Laplacian L* of a picture with these mean red, green and blue."""
    alpha = means.mean() or 1.0  # a black picture has equal means, so any value serves
    weights = 1 / (1 + ((means[:, None] - means) / alpha) ** 2) - np.eye(3)
    degrees = weights.sum(axis=1)
    return cast(
        NDArray[np.float64], (np.diag(degrees) - weights) / np.sqrt(np.outer(degrees, degrees))
    )


def anomaly_root(picture: Pixels) -> Pixels:
    """ROOT_SCALE * sqrt(sᵀL*s) for each pixel s, to the nearest level or so."""
    values, vectors = np.linalg.eigh(laplacian(np.array(cv2.mean(picture)[:3])))
    # The first eigenvalue is zero, so the measure is a squared length in the other two directions.
    axes = (vectors * np.sqrt(np.abs(values))).T * ROOT_SCALE
    matrix = np.c_[axes, np.full(3, 128)]
    root = np.empty(picture.shape[:2], np.uint8)
    for top in range(0, len(picture), _BAND_ROWS):
        band = slice(top, top + _BAND_ROWS)
        _, *planes = cv2.split(cv2.transform(picture[band], matrix))
        first, second = (plane.astype(np.float32) - 128 for plane in planes)
        root[band] = cv2.convertScaleAbs(cv2.magnitude(first, second))
    return root


def below_dilation(measure: Pixels) -> Pixels:
    """What a 3 x 3 dilation adds: much in noise, nothing in a plain area however vivid."""
    return cast(Pixels, cv2.subtract(cv2.dilate(measure, np.ones((3, 3), np.uint8)), measure))


def above_dilation(measure: Pixels) -> Pixels:
    """How far each pixel rises above the dilation of its neighbours: noise does, edges do not."""
    return cast(Pixels, cv2.subtract(measure, cv2.dilate(measure, _NEIGHBOURS)))
