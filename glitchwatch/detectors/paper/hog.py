"""Histograms of oriented gradients (section 3.2). OpenCV 5 has none."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.detectors.paper.spectrum import Floats

BINS = 9
_PATCHES_PER_STRIP = 16


def histograms(picture: NDArray[Any], patch: int) -> Floats:
    """Patch rows x patch columns x bins, for a picture whose sides are multiples of `patch`.

    Bin k is the angle kπ/BINS. A gradient's magnitude is shared between the bins on either
    side of it, the nearer getting more.
    """
    magnitude, angle = _strongest_gradient(picture)
    position = angle * np.float32(BINS / np.pi)
    below = position.astype(np.intp)
    above_share = magnitude * (position - below)
    rows, columns = magnitude.shape[0] // patch, magnitude.shape[1] // patch
    y, x = np.ogrid[: rows * patch, : columns * patch]
    slots = (y // patch * columns * BINS + x // patch * BINS + below % BINS).ravel()
    lower, upper = (
        np.bincount(slots, share.ravel(), rows * columns * BINS).reshape(rows, columns, BINS)
        for share in (magnitude - above_share, above_share)
    )
    return ((lower + np.roll(upper, 1, axis=2)) / patch**2).astype(np.float32)


def normalised(patches: Floats, floor: float) -> Floats:
    """Each histogram at unit length, but for those not much stronger than `floor`."""
    return cast(Floats, patches / np.sqrt((patches**2).sum(-1, keepdims=True) + floor**2))


def strips(gradient: NDArray[Any], floor: float) -> Floats:
    """For patches one row thick: the gradient across each, as a share of it and its neighbours'.

    `gradient` holds magnitudes between one row and the next. Its two outer rows on either side
    get no result.
    """
    size = _PATCHES_PER_STRIP, len(gradient)
    means = cv2.resize(gradient.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    # Two rows either way, as games that double their pixels have a step at every other row.
    around = np.maximum.reduce([means[:-4], means[1:-3], means[3:-1], means[4:]])
    return cast(Floats, means[2:-2] / (means[2:-2] + around + np.float32(floor)))


def _strongest_gradient(picture: NDArray[Any]) -> tuple[Floats, Floats]:
    """Magnitude and angle by the mask [-1, 0, 1], in whichever channel is steepest."""
    slopes = [
        tuple(cv2.Sobel(plane, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0))
        for plane in cv2.split(picture)
    ]
    (across, down), magnitude = slopes[0], _length(*slopes[0])
    for other_across, other_down in slopes[1:]:
        other = _length(other_across, other_down)
        steeper = (other > magnitude).view(np.uint8)
        for best, candidate in ((across, other_across), (down, other_down), (magnitude, other)):
            cv2.copyTo(candidate, steeper, best)
    return magnitude, np.arctan2(down, across) + np.float32(np.pi)


def _length(across: NDArray[Any], down: NDArray[Any]) -> Floats:
    # cv2.magnitude rounds differently by where an array lies in memory, which would break ties.
    return cast(Floats, np.sqrt(across * across + down * down))
