"""Turns a frame into the BT.709 planes that an encoder takes, at the clip's size."""

from typing import Any, cast

import cv2
import numpy as np

from glitchwatch.clips.codecs import Size
from glitchwatch.core.frame import ChannelOrder, Frame, Pixels

_TO_BT601 = {
    ChannelOrder.RGB: cv2.COLOR_RGB2YUV_I420,
    ChannelOrder.BGR: cv2.COLOR_BGR2YUV_I420,
    ChannelOrder.RGBA: cv2.COLOR_RGBA2YUV_I420,
    ChannelOrder.BGRA: cv2.COLOR_BGRA2YUV_I420,
}
# OpenCV's one fast conversion is to BT.601, and players take HD video for BT.709. These are the
# shares of its U and V in what must be added to Y, and in the new U and V.
_Y_FROM, _U_FROM, _V_FROM = (-0.11555, -0.20794), (1.01864, 0.11462), (0.07505, 1.02533)
_NEUTRAL = 128


def to_planes(frame: Frame, size: Size, layout: str) -> Pixels:
    """`layout` is yuv420p or nv12. Either is the rows of Y, then half as many of colour."""
    width, height = size
    y, u, v = _split(cv2.cvtColor(_fitted(frame, size), _TO_BT601[frame.order]))
    if y.shape != (height, width):  # three planes scale in half the time of their picture
        y = cv2.resize(y, size)
        u, v = (cv2.resize(plane, (width // 2, height // 2)) for plane in (u, v))
    planes = np.empty((height * 3 // 2, width), np.uint8)
    _correct_luma(y, _mixed(u, v, _Y_FROM), planes[:height])
    new_u, new_v = _mixed(u, v, _U_FROM), _mixed(u, v, _V_FROM)
    if layout == "nv12":
        planes[height:] = cv2.merge([new_u, new_v]).reshape(-1, width)
    else:
        _, out_u, out_v = _split(planes)
        out_u[:], out_v[:] = new_u, new_v
    return planes


def _fitted(frame: Frame, size: Size) -> Pixels:
    """With even sides, and scaled already if converting it whole would cost more."""
    width, height = frame.size
    if min(width, height) < 2 or width >= 2 * size[0]:
        return cast(Pixels, cv2.resize(frame.pixels, size))
    return frame.pixels[: height // 2 * 2, : width // 2 * 2]  # sharper than scaling by a pixel


def _split(planes: Any) -> tuple[Any, Any, Any]:
    height, width = len(planes) * 2 // 3, planes.shape[1]
    u, v = planes[height:].reshape(2, height // 2, width // 2)
    return planes[:height], u, v


def _mixed(u: Any, v: Any, shares: tuple[float, float]) -> Any:
    return cv2.addWeighted(u, shares[0], v, shares[1], _NEUTRAL * (1 - sum(shares)))


def _correct_luma(y: Any, change: Any, out: Pixels) -> None:
    """`change` is half the size, and neutral where there is none."""
    wide = cv2.merge([change, change]).reshape(len(change), -1)
    for first_row in (0, 1):
        cv2.addWeighted(y[first_row::2], 1, wide, 1, -_NEUTRAL, dst=out[first_row::2])
