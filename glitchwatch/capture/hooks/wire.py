"""Turns a frame off the wire into pixels, and compresses one for the network."""

from dataclasses import replace
from functools import cache
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from glitchwatch.core.frame import ChannelOrder, Pixels
from glitchwatch.sdk.jpeg import MAX_JPEG_PIXELS
from glitchwatch.sdk.protocol import Compression, FrameMessage, PixelFormat, ProtocolError

_BAND_PIXELS = 65536  # converting this many at a time keeps each step's result in the cache
_TO_BGR = {ChannelOrder.RGB: cv2.COLOR_RGB2BGR, ChannelOrder.RGBA: cv2.COLOR_RGBA2BGR}


def to_pixels(frame_message: FrameMessage) -> tuple[Pixels, ChannelOrder]:
    """Contiguous, read-only, 8-bit and top row first. What is so already is not copied.

    Raises ProtocolError for a JPEG that cannot be decoded.
    """
    if frame_message.compression is Compression.JPEG:
        pixels, order = _decode_jpeg(frame_message), ChannelOrder.BGR
    elif frame_message.pixel_format is PixelFormat.RGBA16F:
        pixels, order = _from_half(_rows(frame_message, "<u2")), ChannelOrder.RGBA
    elif frame_message.pixel_format in (PixelFormat.RGB10A2, PixelFormat.BGR10A2):
        pixels = _from_ten_bits(_rows(frame_message, "<u4"))
        order = ChannelOrder[f"{frame_message.pixel_format.name[:3]}A"]
    else:
        pixels, order = _rows(frame_message, "u1"), ChannelOrder[frame_message.pixel_format.name]
    # OpenCV would copy an upside-down view on every call, and PyAV refuses one.
    pixels = np.ascontiguousarray(pixels)
    pixels.flags.writeable = False
    return pixels, order


def compress(message: FrameMessage, quality: int) -> FrameMessage:
    """As a JPEG, unless it is one already or is too large to be one."""
    if message.compression or message.width * message.height > MAX_JPEG_PIXELS:
        return message
    pixels, order = to_pixels(message)
    bgr = cv2.cvtColor(pixels, _TO_BGR[order]) if order in _TO_BGR else pixels  # or BGRA
    # Colour at full size: halving it would smear the dots and thin lines that are glitches.
    colour = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    _, jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality, *colour))
    return _with_body(message, jpeg, 0, PixelFormat.RGB, Compression.JPEG)


def decompress(message: FrameMessage) -> FrameMessage:
    """A JPEG frame as one that costs `to_pixels` nothing. Raises ProtocolError."""
    pixels, order = to_pixels(message)
    return _with_body(message, pixels, pixels[0].nbytes, PixelFormat[order.name], Compression.NONE)


def _with_body(
    message: FrameMessage, body: NDArray[Any], stride: int, layout: PixelFormat, how: Compression
) -> FrameMessage:
    data = body.reshape(-1).data
    return replace(
        message, data=data, stride=stride, pixel_format=layout, compression=how, bottom_up=False
    )


def _rows(message: FrameMessage, item: str) -> NDArray[Any]:
    """A view of height x width x items, top row first. `decode` has checked the buffer's size."""
    pixel_bytes, item_bytes = message.pixel_format.bytes_per_pixel, np.dtype(item).itemsize
    rows: NDArray[Any] = np.ndarray(
        (message.height, message.width, pixel_bytes // item_bytes),
        item,
        np.frombuffer(message.data, np.uint8),
        strides=(message.stride, pixel_bytes, item_bytes),
    )
    return rows[::-1] if message.bottom_up else rows


def _from_ten_bits(words: NDArray[np.uint32]) -> Pixels:
    """Keeps the top eight bits of each channel."""
    packed = np.empty(words.shape, "<u4")
    step = max(1, _BAND_PIXELS // words.shape[1])
    for top in range(0, len(words), step):
        band, out = words[top : top + step], packed[top : top + step]
        np.bitwise_and(band >> 2, 0xFF, out=out)
        out |= (band >> 4) & 0xFF00
        out |= (band >> 6) & 0xFF0000
    return packed.view(np.uint8)


def _from_half(halves: NDArray[np.uint16]) -> Pixels:
    # OpenCV counts strides in whole items, so an odd one needs the copy.
    return cast(Pixels, cv2.LUT(np.ascontiguousarray(halves), _srgb_of_half()))


@cache
def _srgb_of_half() -> Pixels:
    """The sRGB level of each of the 65,536 half floats, clipped as a GPU does: NaN is black."""
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    light = np.nan_to_num(halves).astype(np.float64).clip(0, 1)
    encoded = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return cast(Pixels, np.rint(encoded * 255).astype(np.uint8))


def _decode_jpeg(message: FrameMessage) -> Pixels:
    """`decode` has checked the size that it will unpack to."""
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(message.data, np.uint8), flags)
    if pixels is None:
        raise ProtocolError("the frame's JPEG cannot be decoded", message.stream_id)
    return cast(Pixels, pixels[::-1] if message.bottom_up else pixels)
