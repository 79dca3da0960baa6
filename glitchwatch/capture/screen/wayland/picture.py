"""Copies the picture out of a PipeWire buffer, upright and without its margins."""

import ctypes
import os
import struct
from dataclasses import dataclass

import numpy as np

from glitchwatch.capture.screen.wayland import libpipewire as pw
from glitchwatch.core.frame import Pixels
from glitchwatch.sdk import PixelFormat

# By SPA's number, best first: the format, and whether a pixel's bytes are in reverse order.
LAYOUTS = {
    8: (PixelFormat.BGRA, False),  # BGRx
    12: (PixelFormat.BGRA, False),
    7: (PixelFormat.RGBA, False),  # RGBx
    11: (PixelFormat.RGBA, False),
    15: (PixelFormat.RGB, False),
    16: (PixelFormat.BGR, False),
    9: (PixelFormat.BGRA, True),  # xRGB
    13: (PixelFormat.BGRA, True),
    10: (PixelFormat.RGBA, True),  # xBGR
    14: (PixelFormat.RGBA, True),
    80: (PixelFormat.BGR10A2, False),  # xRGB_210LE
    84: (PixelFormat.BGR10A2, False),
    81: (PixelFormat.RGB10A2, False),  # xBGR_210LE
    85: (PixelFormat.RGB10A2, False),
}
_FLIPPED = 4  # a transform is this bit, and a number of quarter turns


@dataclass(frozen=True, slots=True)
class VideoFormat:
    layout: int
    width: int
    height: int


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    pixels: Pixels  # nothing writes to them again
    pixel_format: PixelFormat


class Damaged(Exception):
    """The desktop had a new picture, and did not deliver it."""


def read_picture(buffer: pw.Buffer, video: VideoFormat) -> Picture | None:
    """None for a buffer that carries no picture, as when only the pointer has moved."""
    if not buffer.n_datas or not (chunk := buffer.datas[0].chunk.contents).size:
        return None
    (header_flags,) = _meta(buffer, pw.META_HEADER, "=I") or (0,)
    if chunk.flags & pw.CHUNK_CORRUPTED or header_flags & pw.HEADER_CORRUPTED:
        raise Damaged("the desktop marks its pictures as damaged")
    pixel_format, is_reversed = LAYOUTS[video.layout]
    pixels = _copy(buffer.datas[0], video, pixel_format.bytes_per_pixel)
    # GNOME puts a window in the corner of a picture as large as its monitor.
    left, top, width, height = _meta(buffer, pw.META_CROP, "=2i2I") or (0, 0, 0, 0)
    if width and height:
        pixels = pixels[max(0, top) : max(0, top + height), max(0, left) : max(0, left + width)]
    if not pixels.size:
        raise Damaged("the window lies outside the desktop's picture")
    (transform,) = _meta(buffer, pw.META_TRANSFORM, "=I") or (0,)
    pixels = np.rot90(pixels, -(transform % _FLIPPED))
    if transform & _FLIPPED:
        pixels = pixels[:, ::-1]
    return Picture(pixels[..., ::-1] if is_reversed else pixels, pixel_format)


def _copy(data: pw.Data, video: VideoFormat, pixel_bytes: int) -> Pixels:
    chunk, row_bytes = data.chunk.contents, video.width * pixel_bytes
    stride = chunk.stride or row_bytes
    size_bytes = stride * (video.height - 1) + row_bytes
    if stride < row_bytes or chunk.offset + size_bytes > data.maxsize:
        raise Damaged("the desktop's pictures do not have the size that it states")
    flat = np.empty(size_bytes, np.uint8)
    if data.type == pw.MEM_FD:  # read, since a mapping would kill us if the file shrank
        if os.preadv(data.fd, [flat.data], data.mapoffset + chunk.offset) < size_bytes:
            raise Damaged("the desktop's pictures are cut short")
    elif data.type == pw.MEM_PTR and data.data:
        ctypes.memmove(flat.ctypes.data, data.data + chunk.offset, size_bytes)
    else:
        raise Damaged("the desktop keeps its pictures on the GPU")
    shape = video.height, video.width, pixel_bytes
    return np.ndarray(shape, np.uint8, flat, strides=(stride, pixel_bytes, 1))


def _meta(buffer: pw.Buffer, kind: int, layout: str) -> tuple[int, ...] | None:
    size_bytes = struct.calcsize(layout)
    for meta in buffer.metas[: buffer.n_metas]:
        if meta.type == kind and meta.size >= size_bytes:
            return struct.unpack(layout, ctypes.string_at(meta.data, size_bytes))
    return None
