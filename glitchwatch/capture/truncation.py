"""Tells whether a video file is shorter than it claims. FFmpeg just ends early, with no error."""

import os
from pathlib import Path
from typing import BinaryIO

_EBML = b"\x1a\x45\xdf\xa3"
_SEGMENT = b"\x18\x53\x80\x67"
_ESSENTIAL_BOXES = (b"mdat", b"moov", b"moof")


def is_cut_short(path: Path) -> bool:
    """False for formats that state no length, such as transport streams."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        start = file.read(8)
        if start[:4] == _EBML:
            return _matroska_end(file) > size
        return start[4:] == b"ftyp" and _mp4_overruns(file, size)


def _matroska_end(file: BinaryIO) -> int:
    file.seek(len(_EBML))
    header_bytes = _read_length(file)
    file.seek(header_bytes, os.SEEK_CUR)
    if file.read(len(_SEGMENT)) != _SEGMENT:
        return 0
    return _read_length(file) + file.tell()


def _read_length(file: BinaryIO) -> int:
    """An EBML length. One left unknown, as in a recording still being written, counts as 0."""
    first = int.from_bytes(file.read(1))
    count = min(8, 9 - first.bit_length())
    unknown = (1 << 7 * count) - 1
    length = int.from_bytes(bytes([first]) + file.read(count - 1)) & unknown
    return 0 if length == unknown else length


def _mp4_overruns(file: BinaryIO, size: int) -> bool:
    offset = 0
    while offset + 8 <= size:
        file.seek(offset)
        length, name = int.from_bytes(file.read(4)), file.read(4)
        if length == 1:
            length = int.from_bytes(file.read(8))
        if length < 8:  # 0 means that the box runs to the end of the file
            return False
        offset += length
        if offset > size:
            return name in _ESSENTIAL_BOXES
    return False
