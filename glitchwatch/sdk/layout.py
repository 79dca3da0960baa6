"""Works out how a caller's pixels lie in memory, through the buffer protocol alone."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from glitchwatch.sdk.protocol import PixelFormat, check_picture

_BY_CHANNELS = {3: PixelFormat.RGB, 4: PixelFormat.RGBA}


@dataclass(frozen=True, slots=True)
class Layout:
    width: int
    height: int
    stride: int
    pixel_format: PixelFormat


def describe(
    pixels: Any,
    pixel_format: PixelFormat | str | None,
    width: int | None,
    height: int | None,
    stride: int | None,
) -> Layout:
    """The layout of what `Copier.take` will give. Raises ValueError or TypeError."""
    with memoryview(pixels) as view:
        buffer = view.shape or (), view.format, view.nbytes
    return _describe(*buffer, pixel_format, width, height, stride)


@lru_cache(maxsize=16, typed=True)  # a game asks the same on every frame
def _describe(
    shape: tuple[int, ...],
    item: str,
    size_bytes: int,
    pixel_format: PixelFormat | str | None,
    width: int | None,
    height: int | None,
    stride: int | None,
) -> Layout:
    named = None if pixel_format is None else _parse_format(pixel_format)
    if width is not None and height is not None:
        named = named or PixelFormat.RGB
        row_bytes = width * named.bytes_per_pixel if stride is None else stride
        layout = Layout(_whole(width), _whole(height), _whole(row_bytes), named)
    elif width is None and height is None and stride is None:
        layout = _describe_array(shape, item, named)
    else:
        raise ValueError("a plain buffer needs both width and height; an array needs neither")
    check_picture(layout.width, layout.height, layout.stride, layout.pixel_format, size_bytes)
    return layout


def _describe_array(shape: tuple[int, ...], item: str, named: PixelFormat | None) -> Layout:
    if len(shape) != 3 or shape[2] not in _BY_CHANNELS:
        raise ValueError(
            f"an array must be height x width x 3 or 4, not {shape};"
            " for a plain buffer, pass width and height"
        )
    height, width, channels = shape
    if item in ("e", "<e") and channels == 4 and (named is None or named.bytes_per_pixel == 8):
        return Layout(width, height, width * 8, named or PixelFormat.RGBA16F)
    if not item.endswith("B"):
        raise ValueError(f"an array must hold uint8, or float16 RGBA, not items of format {item!r}")
    if named is not None and named.bytes_per_pixel != channels:
        raise ValueError(f"the array has {channels} channels of uint8, so it is not {named.name}")
    return Layout(width, height, width * channels, named or _BY_CHANNELS[channels])


def _parse_format(pixel_format: PixelFormat | str) -> PixelFormat:
    if isinstance(pixel_format, PixelFormat):
        return pixel_format
    try:
        return PixelFormat[str(pixel_format).upper()]
    except KeyError:
        known = ", ".join(PixelFormat.__members__)
        raise ValueError(f"pixel_format is {pixel_format!r}; it must be one of {known}") from None


def _whole(number: int) -> int:
    if number != int(number):
        raise ValueError(f"width, height and stride are whole numbers, not {number}")
    return int(number)
