"""Reads a JPEG's headers, to refuse one that would be costly to decode before any decoder runs."""

import struct
from collections.abc import Iterator

MAX_JPEG_PIXELS = 2**25  # 8K fits, and unpacks to 96 MiB

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SEQUENTIAL = 0xC0, 0xC1
_SCAN = 0xDA
# Huffman and quantisation tables, the restart interval, comments and applications' data.
_HARMLESS = frozenset({0xC4, 0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0)})
_MAX_SEGMENTS = 64
_MOST_PIXELS_PER_BYTE = 256  # each block of 8x8 takes two bits or more
_DAMAGED = "the frame is not a whole JPEG"


def check_jpeg(data: memoryview, width: int, height: int) -> None:
    """Raise ValueError unless `data` is a baseline JPEG of this size, in one scan."""
    if width * height > MAX_JPEG_PIXELS:
        raise ValueError(f"the JPEG is {width}x{height}; the limit is {MAX_JPEG_PIXELS} pixels")
    if data[:2] != _START or data[-2:] != _END:
        raise ValueError(_DAMAGED)
    segments = [segment for segment in _segments(data) if segment[0] not in _HARMLESS]
    # A progressive file may hold any number of scans, each a pass over the whole picture.
    if len(segments) != 2 or segments[0][0] not in _SEQUENTIAL:
        raise ValueError("the JPEG is not baseline; switch off progressive and arithmetic coding")
    (_, picture), (_, scan) = segments
    if len(picture) < 6 or not scan:
        raise ValueError(_DAMAGED)
    bits, rows, columns, channels = struct.unpack_from(">BHHB", picture)
    if (columns, rows) != (width, height):
        raise ValueError(f"the JPEG is {columns}x{rows}, but its frame says {width}x{height}")
    if bits != 8 or channels not in (1, 3) or scan[0] != channels:
        raise ValueError("the JPEG must have 1 or 3 channels of 8 bits, in one scan")
    if width * height > len(data) * _MOST_PIXELS_PER_BYTE:
        raise ValueError(f"a JPEG of {len(data)} bytes cannot hold {width}x{height} pixels")


def _segments(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Each marker and its content, up to the first scan. Stray bytes are an error.

    Decoders skip such bytes, and so might find a different size from the one found here.
    """
    offset = len(_START)
    for _ in range(_MAX_SEGMENTS):
        if offset + 4 > len(data):
            break
        lead, marker, length = struct.unpack_from(">BBH", data, offset)
        if lead != 0xFF or length < 2:
            break
        yield marker, data[offset + 4 : offset + 2 + length]
        if marker == _SCAN:
            return
        offset += 2 + length
    raise ValueError(_DAMAGED)
