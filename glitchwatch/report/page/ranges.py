"""Reads a Range header (RFC 9110, section 14), without which a browser cannot seek in a clip."""

import re

_ONE_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})", re.ASCII)


def wanted_bytes(header: str | None, size_bytes: int) -> range | None:
    """None for the whole file, as when the header is not understood. Empty if beyond the file."""
    match = _ONE_RANGE.fullmatch(header or "")
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(0, size_bytes - int(last)), size_bytes)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(size_bytes, int(last) + 1) if last else size_bytes)
