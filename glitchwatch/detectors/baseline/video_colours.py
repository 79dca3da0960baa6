"""Undoes a mix-up of BT.601 and BT.709, which a video with missing or wrong tags causes."""

from typing import Any

import cv2
import numpy as np

from glitchwatch.core.frame import Pixels

_SIZE = 48, 28
_MUST_REMOVE = 0.5  # of the difference in the colours that it would move
_MOVED = 6  # levels of 255


def _to_ycbcr(red: float, blue: float) -> Any:
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([luma, ([0, 0, 1] - luma) / (1 - blue), ([1, 0, 0] - luma) / (1 - red)])


_BT601, _BT709 = _to_ycbcr(0.299, 0.114), _to_ycbcr(0.2126, 0.0722)
_MIX_UPS = np.linalg.inv(_BT601) @ _BT709, np.linalg.inv(_BT709) @ _BT601


def with_like_colours(one: Pixels, other: Pixels) -> tuple[Pixels, Pixels]:
    """A mix-up clips colours and cannot be reversed, so the sound picture is given it too."""
    pictures = [one, other]
    small = [cv2.resize(each, _SIZE, interpolation=cv2.INTER_AREA) for each in pictures]
    choices = [(side, matrix) for side in (0, 1) for matrix in _MIX_UPS]
    left = [_share_left(small[side], small[1 - side], matrix) for side, matrix in choices]
    if min(left) <= 1 - _MUST_REMOVE:
        side, matrix = choices[int(np.argmin(left))]
        pictures[side] = np.asarray(cv2.transform(pictures[side], matrix), np.uint8)
    return pictures[0], pictures[1]


def _share_left(picture: Any, target: Any, matrix: Any) -> float:
    mixed = cv2.transform(picture, matrix)
    moved = cv2.absdiff(mixed, picture).max(axis=2) >= _MOVED
    if not moved.any():
        return 1.0
    before, after = (cv2.absdiff(each, target).max(axis=2)[moved] for each in (picture, mixed))
    return float(np.median((after + 1.0) / (before + 1.0)))
