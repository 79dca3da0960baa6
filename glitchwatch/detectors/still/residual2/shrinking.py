"""How the front end shrinks a frame. Stored models depend on it, so it never changes."""

from typing import Any

import cv2
from numpy.typing import NDArray

_MAX_PIXELS = 2560 * 1200


def bounded(picture: NDArray[Any]) -> NDArray[Any]:
    """Halve a large frame, to bound the cost of filtering it."""
    return _halved_to(picture, bounded_size(*picture.shape[:2]))


def bounded_size(height: int, width: int) -> tuple[int, int]:
    while height * width > _MAX_PIXELS and min(height, width) > 1:
        height, width = height // 2, width // 2
    return height, width


def shrunk(picture: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    # OpenCV vectorises exact halving, and no other area resize.
    picture = _halved_to(picture, halved_size(picture.shape[:2], (height, width)))
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


def halved_size(size: tuple[int, ...], min_size: tuple[int, int]) -> tuple[int, int]:
    height, width = size
    while height >= 2 * min_size[0] and width >= 2 * min_size[1]:
        height, width = height // 2, width // 2
    return height, width


def _halved_to(picture: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    while picture.shape[:2] != size:
        height, width = picture.shape[0] // 2, picture.shape[1] // 2
        even = picture[: height * 2, : width * 2]
        picture = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return picture
