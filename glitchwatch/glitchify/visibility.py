"""A mechanical test of whether a person could see a painted change.

A pixel's change is the largest difference among its three channels, out of 255.
"""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import Pixels
from glitchwatch.glitchify.canvas import Mask, Region

BLUE_WEIGHT = 0.6  # the eye is least sensitive to blue
NOTICEABLE = 20  # enough over a wide area
NOTICEABLE_SHARE = 0.005  # of the picture: a square of 100 pixels at 1080p
STRIKING = 48  # enough for a thin line or a dot
STRIKING_SHARE = 0.0002  # 415 pixels at 1080p
# Of the mask. A black shape on black that happens to cross a caption hides it, but is not seen.
SHOWING_SHARE = 0.2
OBVIOUS_SHARE = 0.015  # of the picture, however large the mask
MIN_PIXELS = 16
SEAM_SHARE = 0.1  # of one line across the picture

_STRIP_ROWS = 24  # few enough to stay in the processor's cache


def of_change(before: Pixels, after: Pixels, mask: Mask) -> tuple[NDArray[np.bool_], bool]:
    """The pixels that changed noticeably, and whether there are enough of them."""
    window = Region.of(mask).window
    evidence = np.zeros(mask.shape, bool)
    before, after, marks, striking = before[window], after[window], evidence[window], 0
    for top in range(0, len(marks), _STRIP_ROWS):
        rows = slice(top, top + _STRIP_ROWS)
        change = _change(before[rows], after[rows])
        np.greater_equal(change, NOTICEABLE, out=marks[rows])
        striking += int(np.count_nonzero(change >= STRIKING))
    noticed = np.count_nonzero(evidence)
    if noticed >= max(MIN_PIXELS, OBVIOUS_SHARE * mask.size):
        return evidence, True
    enough = noticed >= NOTICEABLE_SHARE * mask.size or striking >= STRIKING_SHARE * mask.size
    shows = noticed >= max(MIN_PIXELS, SHOWING_SHARE * np.count_nonzero(mask))
    return evidence, bool(enough and shows)


def of_seams(before: Pixels, after: Pixels, mask: Mask) -> tuple[NDArray[np.bool_], bool]:
    """Either side of a tear is a correct picture, so only a mismatch along a seam can be seen."""
    evidence, _ = of_change(before, after, mask)
    inner = cv2.erode(mask, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    evidence &= inner == 0
    length = mask.shape[0] if _runs_down(mask) else mask.shape[1]
    return evidence, bool(np.count_nonzero(evidence) >= max(MIN_PIXELS, SEAM_SHARE * length))


def _runs_down(mask: Mask) -> bool:
    return bool(np.array_equal(mask[0], mask[-1]) and mask[0].any() and not mask[0].all())


def _change(before: Pixels, after: Pixels) -> Mask:
    red, green, blue = cv2.split(cv2.absdiff(before, after))
    cv2.convertScaleAbs(blue, blue, BLUE_WEIGHT)
    return cast(Mask, cv2.max(cv2.max(red, green, red), blue, red))
