"""What a game drew over the picture as it stopped, such as "paused". A hang draws nothing."""

import base64
import zlib
from typing import Any

import cv2
import numpy as np

from glitchwatch.core.channels import difference
from glitchwatch.core.frame import Frame, Pixels
from glitchwatch.motion.flow import Motion
from glitchwatch.motion.view import FINE, THUMBNAIL, View, largest_patch, share

_SHAPE = *THUMBNAIL[::-1], 4  # the colours, and then whether each pixel is of the caption
_NOISE, _DRAWN_OVER = 10, 48  # levels of 255
_LEAST = 0.001  # of the picture, in one piece; what agrees by chance is scattered


def caption_of(stopped: Frame, before: Frame) -> str:
    """Leaves out what only moved: in a game of flat colours, any two stops share such edges."""
    now, then = stopped.thumbnail(*THUMBNAIL), before.thumbnail(*THUMBNAIL)
    comparison = Motion().compare(_view_of(then), _view_of(now))
    is_drawn = (comparison.apart > _DRAWN_OVER) & (comparison.unexplained > 0)
    if share(largest_patch(is_drawn)) < _LEAST:
        return ""
    picture = np.dstack([now * is_drawn[..., None], is_drawn]).astype(np.uint8)
    return base64.b64encode(zlib.compress(picture.tobytes())).decode()


def is_same_caption(one: str, other: str) -> bool:
    try:
        first, second = _unpacked(one), _unpacked(other)
    except (ValueError, zlib.error):  # either has none
        return False
    in_both = (first[..., 3] & second[..., 3]) > 0
    is_same = difference(first[..., :3].copy(), second[..., :3].copy()) <= _NOISE
    return share(largest_patch(in_both & is_same)) >= _LEAST


def _unpacked(caption: str) -> Pixels:
    data = zlib.decompressobj().decompress(base64.b64decode(caption), int(np.prod(_SHAPE)))
    return np.frombuffer(data, np.uint8).reshape(_SHAPE)


def _view_of(thumbnail: Pixels) -> View:
    enlarged: Any = cv2.resize(thumbnail, FINE, interpolation=cv2.INTER_NEAREST)  # with no blur
    return View.of(Frame(enlarged, 0, 0))
