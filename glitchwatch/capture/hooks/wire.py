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

_WHITE_NITS = 203.0  # where HDR pictures put paper white, by ITU-R BT.2408
_SCRGB_NITS = 80.0  # at 1.0
_KNEE = 0.75  # of white. Darker light is kept as it is, and brighter light is compressed
_STEPS_TO_WHITE = 4096  # 16 bits then reach 3,248 nits, and a step is under one sRGB level
_BT2020_TO_SRGB = np.array(
    [[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0181, -0.1006, 1.1187]]
)


def to_pixels(frame_message: FrameMessage) -> tuple[Pixels, ChannelOrder]:
    """Contiguous, read-only, 8-bit and top row first. What is so already is not copied.

    Raises ProtocolError for a JPEG that cannot be decoded.
    """
    if frame_message.compression is Compression.JPEG:
        pixels, order = _decode_jpeg(frame_message), ChannelOrder.BGR
    elif frame_message.pixel_format.without_hdr is PixelFormat.RGBA16F:
        is_hdr = frame_message.pixel_format is PixelFormat.RGBA16F_SCRGB
        pixels, order = _from_half(_rows(frame_message, "<u2"), is_hdr), ChannelOrder.RGBA
    elif frame_message.pixel_format in (PixelFormat.RGB10A2_PQ, PixelFormat.BGR10A2_PQ):
        is_bgr = frame_message.pixel_format is PixelFormat.BGR10A2_PQ
        pixels, order = _from_pq(_rows(frame_message, "<u4"), is_bgr), ChannelOrder.RGB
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


def _from_pq(words: NDArray[np.uint32], is_bgr: bool) -> Pixels:
    """HDR10 as RGB. Colours that sRGB lacks are clipped."""
    pixels = np.empty((*words.shape[:2], 3), np.uint8)
    shifts = (20, 10, 0) if is_bgr else (0, 10, 20)
    step = max(1, _BAND_PIXELS // words.shape[1])
    for top in range(0, len(words), step):
        band = words[top : top + step]
        codes = cv2.merge([(band >> shift).astype(np.uint16) for shift in shifts])
        light = cv2.transform(cv2.LUT(codes, _light_of_pq()), _BT2020_TO_SRGB)
        cv2.LUT(light, _srgb_of_light(), pixels[top : top + step])
    return pixels


def _from_half(halves: NDArray[np.uint16], is_hdr: bool) -> Pixels:
    # OpenCV counts strides in whole items, so an odd one needs the copy.
    return cast(Pixels, cv2.LUT(np.ascontiguousarray(halves), _srgb_of_half(is_hdr)))


@cache
def _srgb_of_half(is_hdr: bool) -> Pixels:
    """The sRGB level of each of the 65,536 half floats, clipped as a GPU does: NaN is black."""
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    light = np.nan_to_num(halves).astype(np.float64).clip(0)
    return _to_srgb(_tone_map(light * _SCRGB_NITS / _WHITE_NITS) if is_hdr else light.clip(0, 1))


@cache
def _light_of_pq() -> NDArray[np.uint16]:
    """The steps of light, by SMPTE ST 2084, for the low ten bits of each 16-bit number."""
    power = (np.arange(2**16) % 1024 / 1023) ** (32 / 2523)
    ratio = (power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)
    steps = 10000 * ratio ** (8192 / 1305) / _WHITE_NITS * _STEPS_TO_WHITE
    return cast(NDArray[np.uint16], np.rint(steps).clip(0, 2**16 - 1).astype(np.uint16))


@cache
def _srgb_of_light() -> Pixels:
    return _to_srgb(_tone_map(np.arange(2**16) / _STEPS_TO_WHITE))


def _tone_map(light: NDArray[np.float64]) -> NDArray[np.float64]:
    """White is 1. The curve is fixed, since one that followed the picture would add flicker."""
    excess = (light - _KNEE).clip(0) / (1 - _KNEE)
    return np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (1 + excess)


def _to_srgb(light: NDArray[np.float64]) -> Pixels:
    encoded = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return cast(Pixels, np.rint(encoded * 255).astype(np.uint8))


def _decode_jpeg(message: FrameMessage) -> Pixels:
    """`decode` has checked the size that it will unpack to."""
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(message.data, np.uint8), flags)
    if pixels is None:
        raise ProtocolError("the frame's JPEG cannot be decoded", message.stream_id)
    return cast(Pixels, pixels[::-1] if message.bottom_up else pixels)
