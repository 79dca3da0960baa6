"""How the front end shrinks a frame. Stored models depend on it, so it never changes."""

from typing import Any

import cv2
from numpy.typing import NDArray

_MAX_PIXELS = 2560 * 1200


def bounded(picture: NDArray[Any]) -> NDArray[Any]:
    """Halve a large frame, to bound the cost of filtering it."""
    while picture.shape[0] * picture.shape[1] > _MAX_PIXELS and min(picture.shape[:2]) > 1:
        picture = _halved(picture)
    return picture


def shrunk(picture: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    # OpenCV vectorises exact halving, and no other area resize.
    while picture.shape[0] >= 2 * height and picture.shape[1] >= 2 * width:
        picture = _halved(picture)
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


def _halved(picture: NDArray[Any]) -> NDArray[Any]:
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    even = picture[: height * 2, : width * 2]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
