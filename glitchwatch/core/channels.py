"""Reduces an RGB picture, or the change between two, to one level a pixel."""

from typing import Any

import cv2


def strongest_channel(picture: Any) -> Any:
    red, green, blue = cv2.split(picture)
    return cv2.max(cv2.max(red, green), blue)


def difference(one: Any, other: Any) -> Any:
    """For each pixel, the largest change in any channel."""
    return strongest_channel(cv2.absdiff(one, other))
